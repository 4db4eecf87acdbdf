"""Runs one command, and ends it and all that it started once the controller lets go, or dies.

This is a program of its own, run without site packages. Its argument is the descriptor of a socket. The command and
its environment arrive there as a line of JSON, the reason for its end goes back, and the socket's end is the signal.
"""

import contextlib
import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

_GRACE_SECONDS = 1.0
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def _adopted() -> list[int]:
    """On Linux, descendants that left the process group become this process's children when their parents end."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def _signal_all(group: int, number: int) -> None:
    for target in (-group, *_adopted()):
        with contextlib.suppress(OSError):
            os.kill(target, number)


def main() -> None:
    lifeline = socket.socket(fileno=int(sys.argv[1]))
    order = lifeline.makefile("rb").readline()
    if not order.endswith(b"\n"):
        return
    command, env = json.loads(order)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    try:
        child = subprocess.Popen(
            command, env=env, start_new_session=True, preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        )
    except (OSError, ValueError) as error:
        lifeline.sendall(f"{command[0]!r} cannot be started ({getattr(error, 'strerror', error)})".encode())
        return
    os.close(0)
    os.close(1)
    over, childless = threading.Event(), threading.Event()

    def await_controller() -> None:
        with contextlib.suppress(OSError):
            lifeline.recv(1)
        childless.wait(_GRACE_SECONDS / 2)  # Its input has ended too, which stops most servers.
        over.set()

    def reap() -> None:
        with contextlib.suppress(ChildProcessError):
            while True:
                ended, status = os.wait()
                if ended == child.pid:
                    child.returncode = os.waitstatus_to_exitcode(status)
                    over.set()
        childless.set()

    signal.signal(signal.SIGTERM, lambda *_: over.set())
    for work in (await_controller, reap):
        threading.Thread(target=work, daemon=True).start()
    over.wait()
    _signal_all(child.pid, signal.SIGTERM)
    childless.wait(_GRACE_SECONDS)
    deadline = time.monotonic() + _GRACE_SECONDS
    _signal_all(child.pid, signal.SIGKILL)
    while not childless.wait(0.02) and time.monotonic() < deadline:
        _signal_all(child.pid, signal.SIGKILL)
    with contextlib.suppress(OSError):
        lifeline.sendall(f"its command ended with status {child.returncode}".encode())


if __name__ == "__main__":
    main()
