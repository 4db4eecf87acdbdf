"""Running an agent's program in a process group of its own, and leaving none of it behind."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence

from remit.worker.workspace import Workspace

_GRACE_SECONDS = 5
_STRAGGLER_SECONDS = 1
_PR_SET_DUMPABLE = 4


def hide_own_environment() -> None:
    """On Linux, a program of the same user could otherwise read the worker's secrets under /proc."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


@contextlib.contextmanager
def running(
    command: Sequence[str], environment: Mapping[str, str], space: Workspace
) -> Iterator["subprocess.Popen[bytes]"]:
    with space.stdin.open("rb") as stdin:
        arguments = [space.fill(argument) for argument in command]
        process = subprocess.Popen(
            arguments, stdin=stdin, env={**environment, **space.variables}, start_new_session=True
        )
    try:
        yield process
    finally:
        _end_group(process)


def describe_exit(status: int) -> str:
    if status < 0:
        return f"it was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"it exited with status {status}"


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    if _signal_group(process.pid, signal.SIGTERM):
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        deadline = time.monotonic() + _STRAGGLER_SECONDS
        while _signal_group(process.pid, 0) and time.monotonic() < deadline:
            time.sleep(0.02)
        _signal_group(process.pid, signal.SIGKILL)
    process.wait()


def _signal_group(group: int, number: int) -> bool:
    """False once nothing is left of it."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
