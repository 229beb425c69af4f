"""Lowers `raise` to a record of three C strings: the type, its built-in base and the message."""

# mypy: allow-subclassing-any

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NoReturn

from llvmlite import ir
from numba.core import callconv, cgutils, errors, types
from numba.core import ir as numba_ir

from .printing import Writer
from .runtime_calls import INT32, POINTER, VOID, c_string, call, constant

_MESSAGE_FIELD = 3
_BROADCAST_LOCATION = re.compile(
    r"^(unable to broadcast argument \d+ to output array)\nFile .*", re.S
)
# Unicode reserves these two code points for a program's internal use.
_MARK = re.compile("\ufdd0([rs])(\\d+)\ufdd1")


def _describe(module: ir.Module, kind: type[BaseException], message: str) -> ir.GlobalVariable:
    """The `Exception` of failure.c."""
    builtin = next(base for base in kind.__mro__ if _is_builtin_exception(base))
    name, base, text = (
        c_string(module, text.replace("\0", "\\x00"))
        for text in (kind.__name__, builtin.__name__, message)
    )
    return constant(module, ir.Constant(callconv.excinfo_t, [name, INT32(0), base, text, INT32(0)]))


def _is_builtin_exception(kind: type) -> bool:
    return kind.__module__ == "builtins" and issubclass(kind, BaseException)


class _Unknown:
    """Stands for an argument known only at run time, and leaves a mark where it is spelled."""

    def __init__(self, index: int, is_string: bool) -> None:
        self._index = index
        self._is_string = is_string

    def __str__(self) -> str:
        return f"\ufdd0s{self._index}\ufdd1"

    def __repr__(self) -> str:
        return f"\ufdd0r{self._index}\ufdd1"

    def __add__(self, other: str) -> str:
        return str(self) + other if self._is_string else self.__bool__()

    def __radd__(self, other: str) -> str:
        return other + str(self) if self._is_string else self.__bool__()

    def __bool__(self) -> NoReturn:
        raise TypeError("the value is unknown")

    def __eq__(self, other: object) -> NoReturn:
        self.__bool__()


class CallConvention(callconv.CPUCallConv):
    """Numba's own, but with no pickle, location or call to CPython in an exception."""

    def set_static_user_exc(
        self,
        builder: ir.IRBuilder,
        exc: type[BaseException] | None,
        exc_args: tuple[Any, ...] | None = None,
        loc: Any = None,
        func_name: str | None = None,
    ) -> None:
        arguments = exc_args or ()
        error: BaseException
        if exc is None:
            error = RuntimeError("No active exception to reraise")
        elif any(isinstance(argument, numba_ir.Var) for argument in arguments):
            error = Exception()  # It is inside a `try`, whose handler can't look at it.
        else:
            _check_class(exc, loc)
            try:
                error = exc(*arguments)
            except Exception as failure:
                error = failure
        message = _BROADCAST_LOCATION.sub(r"\1", str(error))
        self._set_exception(builder, _describe(builder.module, type(error), message))

    def set_dynamic_user_exc(
        self,
        builder: ir.IRBuilder,
        exc: type[BaseException],
        exc_args: Sequence[Any],
        nb_types: Sequence[Any],
        loc: Any = None,
        func_name: str | None = None,
    ) -> None:
        _check_class(exc, loc)
        kind, template = _message_template(exc, exc_args, nb_types)
        writer = Writer(self.context, builder)
        call(builder, "kernelcast_begin_message", VOID)
        first, *rest = _MARK.split(template)
        writer.text(first)
        for style, index, text in zip(rest[::3], map(int, rest[1::3]), rest[2::3], strict=True):
            writer.value(nb_types[index], exc_args[index], quoted=style == "r")
            writer.text(text)
        message = call(builder, "kernelcast_end_message", POINTER)
        for value, value_type in zip(exc_args, nb_types, strict=True):
            if value_type is not None:
                self.context.nrt.decref(builder, value_type, value)

        record = _describe(builder.module, kind, "")
        record.global_constant = False
        builder.store(message, cgutils.gep_inbounds(builder, record, 0, _MESSAGE_FIELD))
        self._set_exception(builder, record)

    def _set_exception(self, builder: ir.IRBuilder, record: ir.Value) -> None:
        store = builder.store(record, self._get_excinfo_argument(builder.function))
        # Numba's pruning of reference counts recognises a path that raises by this.
        store.set_metadata(
            "numba_exception_output", builder.module.add_metadata([cgutils.true_bit])
        )


def _check_class(kind: Any, loc: Any) -> None:
    if not (isinstance(kind, type) and issubclass(kind, BaseException)):
        raise errors.UnsupportedError(f"{kind!r} is raised, but isn't an exception class", loc=loc)


def _message_template(
    kind: type[BaseException], arguments: Sequence[Any], argument_types: Sequence[Any]
) -> tuple[type[BaseException], str]:
    """Lets the class write its own message, around marks for the values that aren't known yet."""
    stand_ins = [
        value
        if value_type is None
        else _Unknown(index, types.unliteral(value_type) == types.unicode_type)
        for index, (value, value_type) in enumerate(zip(arguments, argument_types, strict=True))
    ]
    try:
        error = kind(*stand_ins)
        return type(error), str(error)
    except Exception:
        # The class computes with a value. A path that may never run mustn't stop the compilation.
        return kind, str(Exception(*stand_ins))
