"""The steps from a snapshot to a definition."""

from __future__ import annotations

import itertools
import re
from typing import Any

from numba.core import compiler, errors, targetconfig, types

from .. import _native
from .._errors import CompileError, Error, warn
from .._forms import Data, ResultForm
from .._python.model import Argument, Compiled, Snapshot
from .._signature import Signature
from . import compiled_callee, inputs, linking, naming, results, target
from .callees import Callees
from .codegen import RowLibrary
from .entries import Entry, entry_for
from .inputs import Operand, Slots
from .row import Row
from .writes import Access, Program

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def define(snapshot: Snapshot, arguments: tuple[Argument, ...]) -> Compiled:
    name = snapshot.function.__name__
    slots = Slots(Callees())
    try:
        with target.compiling(slots.callees.adopt):
            sightings = target.typing_context.sightings.count
            entry = entry_for(snapshot, arguments, slots)
            accesses = _accesses(entry)
            pointers = _add_function_pointers(slots)
            library = _row_library(entry, slots, set(accesses))
            module = library.nameless_module()
            target.target_context.constants.define_in(module)
            libraries = linking.link(module, name)
            bitcode = module.as_bitcode()
            repeatable = target.typing_context.sightings.count == sightings
    except (Error, Warning, MemoryError):
        raise
    except Exception as error:
        raise _explained(name, error) from error
    signature = _signature(entry, slots)
    definition = _native.define_rows(name, signature, [bitcode], libraries, slots.callees.fast_math)
    if pointers:
        definition = definition.bind(pointers)
    if entry.form == ["none"]:
        _warn_of_lost_changes(name, accesses)
    return Compiled(definition, _form(entry.form), repeatable)


def _explained(name: str, error: BaseException) -> CompileError:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, target.Unsupported):
            return CompileError(f"{name}: a kernel can't use {cause}")
        cause = cause.__cause__ or cause.__context__
    text = (
        str(error) if isinstance(error, errors.NumbaError) else f"{type(error).__name__}: {error}"
    )
    text = naming.with_own_names(_COLOUR.sub("", text)).strip()
    return CompileError(f"{name}: Numba can't compile it. {text}")


def _accesses(entry: Entry) -> dict[Operand, Access]:
    """The input arrays that the function may write to."""
    compiled, positions = entry.compiled, {}
    position = 2  # After the places for the result and the exception.
    for whole, taken in zip(entry.operands, compiled.signature.args, strict=True):
        count = len(compiled.target_context.get_arg_packer([taken]).argument_types)
        for operand, _ in inputs.leaves(whole, taken):
            if isinstance(operand.kind, types.Array | types.Record) and not operand.is_output:
                positions[operand] = _pointers(compiled, whole, taken, operand, position)
        position += count
    if not positions:
        return {}
    program, function = Program(compiled.library.get_llvm_str()), compiled.fndesc.mangled_name
    found = {operand: program.access(function, at) for operand, at in positions.items()}
    return {operand: access for operand, access in found.items() if access != Access.READ}


def _pointers(compiled: Any, whole: Operand, taken: Any, wanted: Operand, position: int) -> int:
    """Where the data pointer of `wanted` is among the arguments that `whole` is passed as."""
    context = compiled.target_context
    if isinstance(taken, types.Optional):
        return _pointers(compiled, whole, taken.type, wanted, position)
    if whole is wanted:
        model = context.data_model_manager[taken]
        return position + (
            model.get_field_position("data") if isinstance(taken, types.Array) else 0
        )
    for member, kind in zip(whole.members or (), taken, strict=True):
        if any(leaf is wanted for leaf, _ in inputs.leaves(member, kind)):
            break
        position += len(context.get_arg_packer([kind]).argument_types)
    return _pointers(compiled, member, kind, wanted, position)


def _add_function_pointers(slots: Slots) -> dict[str, _native.Definition]:
    pointers = {}
    for definition in slots.callees.definitions:
        name = slots.unused(definition.name)
        slots.parameters.append(compiled_callee.parameter_for(definition, name))
        pointers[name] = definition
    return pointers


def _row_library(entry: Entry, slots: Slots, private: set[Operand]) -> RowLibrary:
    compiled, definitions = entry.compiled, slots.callees.definitions
    context = compiled.target_context.subtarget(fastmath=False)
    library = RowLibrary(context.codegen(), "row")
    module = library.create_ir_module("row")
    flags = compiler.Flags()
    flags.nrt = True
    with context.push_code_library(library), targetconfig.ConfigStack().enter(flags):
        count = len(slots.parameters)
        row = Row(context, module, count + len(entry.returned))
        signature = compiled.signature
        pairs = zip(entry.operands, signature.args, strict=True)
        values = [inputs.produce(row, operand, taken, private) for operand, taken in pairs]
        result = context.call_internal(row.builder, compiled.fndesc, signature, values)
        if entry.returned:
            results.deliver(row, signature.return_type, result, itertools.count(count))
        row.finish()
    for index, definition in enumerate(definitions):
        compiled_callee.connect(module, definition, index, count - len(definitions) + index)
    library.add_ir_module(module)
    library.add_linking_library(compiled.library)
    library.finalize()
    return library


def _signature(entry: Entry, slots: Slots) -> Signature:
    parameters = list(slots.parameters)
    free = list(dict.fromkeys(axis for axes in entry.axes.values() for axis in axes))
    for slot, axes in entry.axes.items():
        extents = tuple((("variable", len(parameters) + free.index(axis)),) for axis in axes)
        parameters[slot] = parameters[slot]._replace(extents=extents)
    return Signature(tuple(parameters), tuple(entry.returned), tuple(free))


def _form(data: Data) -> ResultForm | None:
    members = data[1] if data[0] == "tuple" else []
    flat = len(members) > 1 and all(member == ["value"] for member in members)
    return None if flat or data in (["value"], ["none"]) else ResultForm(data)


def _warn_of_lost_changes(name: str, accesses: dict[Operand, Access]) -> None:
    written = [operand.label for operand, access in accesses.items() if access == Access.WRITTEN]
    if not written:
        return
    names = " and ".join(written)
    warn(
        f"{name} writes to {names} and returns nothing, but a kernel works on a copy of its "
        f"arguments, so the change is lost; return {names}",
        UserWarning,
    )
