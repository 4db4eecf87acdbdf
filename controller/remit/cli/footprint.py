"""Keeping the controller small, where a library's default would cost megabytes for nothing."""

import ctypes
import importlib
import os
import platform

_M_ARENA_MAX = -8


def slim_down() -> None:
    """Call it before the server's libraries are imported, and before any thread starts."""
    if platform.libc_ver()[0] == "glibc":
        # Each thread would keep a heap of its own, though the interpreter lock lets only one allocate at a time.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
    before = dict(os.environ)
    # aiohttp and pygit2 parse every CA certificate on import, for clients that Remit never uses.
    os.environ.update(SSL_CERT_FILE=os.devnull, SSL_CERT_DIR=os.sep)
    # pyreqwest's allocator would take memory 2 MB at a time.
    os.environ.update(MIMALLOC_ALLOW_THP="0")
    try:
        for library in ("aiohttp", "pygit2", "pyreqwest.client"):
            importlib.import_module(library)
    finally:
        os.environ.clear()
        os.environ.update(before)
