"""Refuses releases of Numba and llvmlite whose internals the front end wasn't tested with."""

from __future__ import annotations

from .._errors import CompileError

# Each release of Numba, with the llvmlite that it needs.
SUPPORTED = {"0.68": "0.50"}
# Workers read bitcode from this LLVM and earlier ones.
NEWEST_LLVM = 22


def check_versions(kernel: str) -> None:
    advice = f"pip install 'numba=={max(SUPPORTED)}.*'"
    try:
        import llvmlite.binding
        import numba
    except ImportError as error:
        raise CompileError(
            f"{kernel}: a Python kernel needs Numba, which can't be imported ({error}); {advice}"
        ) from error
    llvm = llvmlite.binding.llvm_version_info[0]
    paired = SUPPORTED.get(_release(numba.__version__)) == _release(llvmlite.__version__)
    if not paired or llvm > NEWEST_LLVM:
        pairs = " or ".join(f"Numba {ours} with llvmlite {its}" for ours, its in SUPPORTED.items())
        raise CompileError(
            f"{kernel}: Python kernels need {pairs}, on LLVM {NEWEST_LLVM} at most, but this is "
            f"Numba {numba.__version__} with llvmlite {llvmlite.__version__} on LLVM {llvm}; "
            f"{advice}"
        )


def _release(version: str) -> str:
    return ".".join(version.split(".")[:2])
