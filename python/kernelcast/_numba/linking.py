"""Links what a kernel reaches of the C runtime into it, and refuses what has no runtime."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from llvmlite import binding

from .. import _native
from .._errors import CompileError
from . import unicode_tables

# The first pattern that matches a missing symbol gives the reason, so the specific come first.
_REFUSALS = (
    (r"numba_dict_", "a dict, which can't travel; use arrays, lists or a set"),
    (r"numba_set_", "numba.typed.Set, which can't travel; use a plain set"),
    (
        r"numba\.dynamic\.globals",
        "an address in this process: a ctypes or cffi pointer, or a global array that is over "
        "1 MB or not contiguous. Pass an array as an argument, and write a C function as a kernel",
    ),
    (
        r"numba_parallel_for|do_scheduling_|[gs]et_(num_threads|thread_id|parallel_chunksize)",
        "Numba's threads, which workers lack; each task runs on one thread",
    ),
    (r"numba_gdb_", "Numba's gdb support, which can't travel"),
    (
        r"_?Py[A-Z_]|numba_(gil_|unpickle|do_raise)|NRT_.*(python|pyobject)",
        "object mode or another feature that needs Python, which workers lack",
    ),
    (r"numba_|NRT_", "a part of Numba's runtime that workers lack ({symbol})"),
)

_ALLOCATES = r"NRT_(Allocate|MemInfo_(alloc|new))|numba_(list_new|ez_)|kernelcast_(en|de)code_utf8"
# What the start and the end of a row call, in a kernel that names a matching symbol.
_ROW_STEPS = {
    "kernelcast_begin_row": {
        # The last row never ended if another kernel that it called threw.
        "kernelcast_free_leftovers": _ALLOCATES,
        "kernelcast_prepare_generators": r"numba_get_\w+_random_state",
    },
    "kernelcast_end_row": {
        "kernelcast_free_leftovers": _ALLOCATES,
        "kernelcast_flush_lines": r"kernelcast_end_line",
    },
}
_LIBRARIES = {
    "blas": r"numba_xx(dot|gemv|gemm|nrm2)",
    "lapack": r"numba_(ez_|xgesv|xxgetrf|xxpotrf)",
}


def link(module: binding.ModuleRef, kernel_name: str) -> tuple[str, ...]:
    """Completes a module in place, and returns the libraries that it needs on a worker.

    Only what the `__kernelcast_*` functions reach is kept. Raises `CompileError` if any of that
    can't run without this process.
    """
    _prune(module)
    symbols = [value.name for value in _values(module) if _is_from_outside(value)]

    def uses(pattern: str) -> bool:
        return any(re.match(pattern, symbol) for symbol in symbols)

    parts = [f"declare void @{step}()" for step in sorted(set().union(*_ROW_STEPS.values()))]
    parts += [
        _row_function(name, [step for step, pattern in steps.items() if uses(pattern)])
        for name, steps in _ROW_STEPS.items()
    ]
    if uses(unicode_tables.USERS):
        parts.append(unicode_tables.assembly())
    context = module._context
    for part in (
        binding.parse_assembly("\n".join(parts), context),
        binding.parse_bitcode(_bitcode(), context),
    ):
        part.triple = module.triple
        part.data_layout = module.data_layout
        module.link_in(part)
    _prune(module)
    _refuse_missing(module, kernel_name)
    return tuple(library for library, pattern in _LIBRARIES.items() if uses(pattern))


@cache
def _bitcode() -> bytes:
    return Path(_native.__file__).with_name("_runtime.bc").read_bytes()


def _values(module: binding.ModuleRef) -> list[binding.ValueRef]:
    return [*module.functions, *module.global_variables]


def _is_from_outside(value: binding.ValueRef) -> bool:
    return bool(value.is_declaration or value.name.startswith("numba.dynamic.globals"))


def _prune(module: binding.ModuleRef) -> None:
    for value in _values(module):
        kept = value.is_declaration or value.name.startswith(("__kernelcast_", "llvm."))
        if not kept and value.linkage != binding.Linkage.private:
            value.linkage = binding.Linkage.internal
    machine = binding.Target.from_default_triple().create_target_machine()
    passes = binding.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_dead_prototype_pass()
    passes.run(module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))


def _row_function(name: str, steps: list[str]) -> str:
    calls = "".join(f"  call void @{step}()\n" for step in steps)
    return f"define void @{name}() alwaysinline {{\n{calls}  ret void\n}}"


def _refuse_missing(module: binding.ModuleRef, kernel_name: str) -> None:
    """Other symbols are left to the definer, which seeks them in the kernel's libraries."""
    symbols = [value.name for value in _values(module) if _is_from_outside(value)]
    for pattern, reason in _REFUSALS:
        for symbol in symbols:
            if re.match(pattern, symbol):
                raise CompileError(f"{kernel_name} uses {reason.format(symbol=symbol)}")
