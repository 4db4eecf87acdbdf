"""Settings of the controller's process, where a default would cost memory or time for nothing."""

import contextlib
import ctypes
import importlib
import os
import platform
import sys

_M_ARENA_MAX = -8


def prepare_process() -> None:
    """Call it before the server's libraries are imported, and before any thread starts."""
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        # A call passes between three threads. If each ran the moment it was woken, they would hand over one at a time.
        with contextlib.suppress(OSError):  # A sandbox may forbid it.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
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
