"""Gives characters.c this Numba's Unicode tables, so that `upper` and the like agree with it."""

from __future__ import annotations

import ctypes
import itertools
from functools import cache

from numba import _helperlib

USERS = r"numba_(gettyperecord|get_PyUnicode_ExtendedCase)"

# No character elsewhere has a case or a class. Each range ends with unassigned code points.
_CODE_POINTS = (range(0x40000), range(0xE0000, 0xE1000))
_HAS_EXTENDED_CASE = 0x4000


def _runs() -> list[tuple[int, ...]]:
    """The `Run`s of characters.c."""
    kinds = (*[ctypes.c_int32] * 3, ctypes.c_uint8, ctypes.c_uint8, ctypes.c_uint16)
    record = type(
        "Record", (ctypes.Structure,), {"_fields_": list(zip("abcdef", kinds, strict=True))}
    )()
    addresses = [ctypes.addressof(record) + getattr(type(record), name).offset for name in "abcdef"]
    prototype = ctypes.PYFUNCTYPE(None, ctypes.c_uint32, *[ctypes.c_void_p] * len(kinds))
    look_up = prototype(_helperlib.c_helpers["gettyperecord"])
    runs = []
    previous = None
    for code in itertools.chain(*_CODE_POINTS):
        look_up(code, *addresses)
        if bytes(record) != previous:
            previous = bytes(record)
            runs.append((code, *(getattr(record, name) for name in "abcdef")))
    return runs


def _extended_cases(runs: list[tuple[int, ...]]) -> list[int]:
    # Such a mapping packs an index, the length of its case folding, and its own length.
    end = max(
        (mapping & 0xFFFF) + (mapping >> 20 & 7) + (mapping >> 24)
        for run in runs
        if run[-1] & _HAS_EXTENDED_CASE
        for mapping in run[1:4]
    )
    prototype = ctypes.PYFUNCTYPE(ctypes.c_uint32, ctypes.c_int)
    return list(map(prototype(_helperlib.c_helpers["get_PyUnicode_ExtendedCase"]), range(end)))


@cache
def assembly() -> str:
    runs = _runs()
    tables = {
        "kernelcast_character_run_count": [len(runs)],
        "kernelcast_character_runs": list(itertools.chain(*runs)),
        "kernelcast_extended_cases": _extended_cases(runs),
    }
    return "\n".join(
        f"@{name} = constant [{len(items)} x i32] [{', '.join(f'i32 {item}' for item in items)}]"
        for name, items in tables.items()
    )
