"""Cuts the tests off from every network: by default, Dask and Ray probe routes and metadata."""

import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_SIOCSIFADDR = 0x8916
_IFF_UP = 1
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None)


def enter_namespace():
    """Leaves this process, and all that it starts, only loopback. False if this user may not.

    Threads that exist already stay outside, so call it early.
    """
    user, group = os.geteuid(), os.getegid()
    if _libc.unshare(_CLONE_NEWNET) == 0:
        _raise_loopback()
        return True
    # There is no way back, and some systems allow the call but none of the steps after it.
    if not _works_in_a_child(lambda: _enter_unprivileged(user, group)):
        return False
    return _enter_unprivileged(user, group)


def _enter_unprivileged(user, group):
    if _libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNET) != 0:
        return False
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _raise_loopback()
    # The namespace's capabilities would let tests past the permissions of their own files.
    _libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)())
    return True


def _raise_loopback():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        # With no address but 127.0.0.1, glibc resolves nothing for Slurm, not even a number.
        second = struct.pack("16sHH4s16x", b"lo:1", socket.AF_INET, 0, bytes([127, 0, 0, 2]))
        fcntl.ioctl(any_socket, _SIOCSIFADDR, second)


def _works_in_a_child(step):
    child = os.fork()
    if child == 0:
        worked = False
        try:
            worked = step()
        finally:
            os._exit(0 if worked else 1)
    return os.waitpid(child, 0)[1] == 0
