"""Lowers `print`, and the spelling of values that it shares with exceptions, to the C runtime."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, imputils, types

from .runtime_calls import INT32, INT64, POINTER, VOID, c_string, call, encode


def lower_print(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[Any]) -> Any:
    writer = Writer(context, builder)
    call(builder, "kernelcast_begin_line", VOID)
    for index, (kind, value) in enumerate(zip(signature.args, values, strict=True)):
        writer.text(" " if index else "")
        writer.value(kind, value)
    call(builder, "kernelcast_end_line", VOID)
    return context.get_dummy_value()


class Writer:
    """Builds code that adds to the runtime's current line or message."""

    def __init__(self, context: Any, builder: ir.IRBuilder) -> None:
        self._context = context
        self._builder = builder

    def text(self, text: str) -> None:
        if text:
            data = c_string(self._builder.module, text)
            call(self._builder, "kernelcast_write", VOID, data, INT64(len(encode(text))))

    def value(self, kind: Any, value: Any, *, quoted: bool = False) -> None:
        """As `str`, or as `repr` if quoted."""
        if isinstance(kind, types.StringLiteral):
            self.text(repr(kind.literal_value) if quoted else kind.literal_value)
        elif isinstance(kind, types.Omitted):
            self.text(repr(kind.value) if quoted else str(kind.value))
        elif isinstance(kind, types.NoneType):
            self.text("None")
        elif isinstance(kind, types.Boolean | types.Number):
            self._number(kind, value)
        elif isinstance(kind, types.UnicodeType):
            self._call("quoted" if quoted else "string", self._address(value))
        elif isinstance(kind, types.Optional):
            self._optional(kind, value, quoted)
        elif isinstance(kind, types.BaseTuple):
            self._tuple(kind, value)
        elif isinstance(kind, types.List | types.ListType):
            self._items(kind, value, "[", "]", "[]")
        elif isinstance(kind, types.Set):
            self._items(kind, value, "{", "}", "set()")
        elif isinstance(kind, types.Array) and isinstance(kind.dtype, types.Boolean | types.Number):
            self._array(kind, value)
        else:
            raise errors.UnsupportedError(
                f"a kernel can't print a value of type {kind}, or put one in an exception; "
                "use numbers, strings, tuples, lists or arrays"
            )

    def _call(self, what: str, *arguments: ir.Value) -> None:
        call(self._builder, f"kernelcast_write_{what}", VOID, *arguments)

    def _address(self, value: ir.Value) -> ir.Value:
        return self._builder.bitcast(cgutils.alloca_once_value(self._builder, value), POINTER)

    def _number(self, kind: Any, value: Any, *, in_array: bool = False) -> None:
        def cast(target: Any) -> Any:
            return self._context.cast(self._builder, value, kind, target)

        # Outside an array, Numba turns a float32 into a Python float, with all its digits.
        single = INT32(int(in_array and kind in (types.float32, types.complex64)))
        if isinstance(kind, types.Boolean):
            self._call("bool", self._builder.zext(cast(types.boolean), INT32))
        elif isinstance(kind, types.Integer) and kind.signed:
            self._call("signed", cast(types.int64))
        elif isinstance(kind, types.Integer):
            self._call("unsigned", cast(types.uint64))
        elif isinstance(kind, types.Float):
            self._call("float", cast(types.float64), single)
        else:
            parts = cgutils.unpack_tuple(self._builder, cast(types.complex128), 2)
            self._call("complex", *parts, single)

    def _optional(self, kind: Any, value: Any, quoted: bool) -> None:
        optional = self._context.make_helper(self._builder, kind, value)
        valid = cgutils.as_bool_bit(self._builder, optional.valid)
        with self._builder.if_else(valid) as (present, absent):
            with present:
                self.value(kind.type, optional.data, quoted=quoted)
            with absent:
                self.text("None")

    def _tuple(self, kind: Any, value: Any) -> None:
        named = isinstance(kind, types.BaseNamedTuple)
        self.text(f"{kind.instance_class.__name__}(" if named else "(")
        for index, item in enumerate(kind):
            self.text((", " if index else "") + (f"{kind.fields[index]}=" if named else ""))
            self.value(item, self._builder.extract_value(value, index), quoted=True)
        self.text(",)" if len(kind) == 1 and not named else ")")

    def _items(self, kind: Any, value: Any, opening: str, closing: str, empty: str) -> None:
        context, builder = self._context, self._builder
        started = cgutils.alloca_once_value(builder, cgutils.false_bit)

        def choose(if_started: str, otherwise: str) -> None:
            texts = (c_string(builder.module, text) for text in (if_started, otherwise))
            self._call("text", builder.select(builder.load(started), *texts))

        with imputils.for_iter(context, builder, kind, value) as loop:
            choose(", ", opening)
            builder.store(cgutils.true_bit, started)
            self.value(kind.dtype, loop.value, quoted=True)
            context.nrt.decref(builder, kind.dtype, loop.value)
        choose(closing, empty)

    def _array(self, kind: Any, value: Any) -> None:
        builder = self._builder
        array = self._context.make_array(kind)(self._context, builder, value)
        self._call(
            "array",
            builder.bitcast(array.data, POINTER),
            array.nitems,
            INT64(kind.ndim),
            self._address(array.shape),
            self._address(array.strides),
            self._item_writer(kind.dtype).bitcast(POINTER),
        )

    def _item_writer(self, kind: Any) -> ir.Function:
        module = self._builder.module
        name = module.get_unique_name(".write_item")
        function = ir.Function(module, ir.FunctionType(VOID, [POINTER]), name)
        function.linkage = "internal"
        builder = ir.IRBuilder(function.append_basic_block())
        address = builder.bitcast(function.args[0], self._context.get_data_type(kind).as_pointer())
        item = self._context.unpack_value(builder, kind, address, align=1)
        Writer(self._context, builder)._number(kind, item, in_array=True)
        builder.ret_void()
        return function
