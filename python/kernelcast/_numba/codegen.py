"""Numba's LLVM passes, less all that would tie the result to a CPU."""

# mypy: allow-subclassing-any
from __future__ import annotations

import re
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils, codegen

# The inliner names each alias scope after the function and argument that it came from.
_SCOPE_NAME = re.compile(r'^(!(\d+) = distinct !\{!\2(?:, !\d+)?), !"[^"]*"\}$', re.MULTILINE)


class Library(codegen.AOTCodeLibrary):
    """Holds IR, and never becomes machine code."""

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _verify_declare_only_symbols(self) -> None:
        """In mutual recursion, the caller's library supplies the function later."""


class RowLibrary(Library):
    """Links a row function with code that is optimised already. The worker does the rest."""

    def _optimize_final_module(self) -> None:
        pass

    def nameless_module(self) -> llvm.ModuleRef:
        return llvm.parse_assembly(_SCOPE_NAME.sub(r"\1}", self.get_llvm_str()))


class PortableCodegen(codegen.AOTCPUCodegen):
    _library_class = Library

    def _pass_builder(self, **options: Any) -> Any:
        # Numba's first, cheap pipeline names its level. NUMBA_OPT has no say in either.
        tuning = llvm.create_pipeline_tuning_options(speed_level=0 if "opt" in options else 3)
        tuning.loop_vectorization = False
        tuning.slp_vectorization = False
        tuning.loop_unrolling = False
        tuning.loop_interleaving = False
        return llvm.create_pass_builder(self._tm, tuning)

    def insert_unresolved_ref(self, builder: ir.IRBuilder, fnty: Any, name: str) -> Any:
        return cgutils.get_or_insert_function(builder.module, fnty, name)
