"""Counts compilations by the entries that appear in a cache, whichever process writes them."""

import contextlib
import ctypes
import os
import struct

_IN_MOVED_TO = 0x80
_EVENT = struct.Struct("iIII")


@contextlib.contextmanager
def entries_written(cache_dir):
    """Yields a function that gives how many entries with a suffix have been written so far.

    An entry that is written twice counts twice.
    """
    cache_dir.mkdir(mode=0o700, exist_ok=True)
    libc = ctypes.CDLL(None, use_errno=True)
    events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    assert events >= 0, os.strerror(ctypes.get_errno())
    names = []

    def count(suffix, prefix=""):
        with contextlib.suppress(BlockingIOError):
            while True:
                names.extend(_names_in(os.read(events, 1 << 16)))
        return sum(name.startswith(prefix) and name.endswith(suffix) for name in names)

    try:
        assert libc.inotify_add_watch(events, bytes(cache_dir), _IN_MOVED_TO) >= 0
        yield count
    finally:
        os.close(events)


def _names_in(events):
    start = 0
    while start < len(events):
        length = _EVENT.unpack_from(events, start)[3]
        start += _EVENT.size + length
        yield events[start - length : start].rstrip(b"\0").decode()
