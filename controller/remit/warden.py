"""Runs one command, and ends it and all that it started once whoever asked for it lets go, or dies.

This is a program of its own, run without site packages. Its argument is the descriptor of a socket. The `order`
arrives there, a line that says how the command ended goes back, and the socket's end is the signal.
"""

import contextlib
import ctypes
import json
import os
import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

COMMAND = (sys.executable, "-I", "-S", __file__)

_NOTICE_SECONDS = 0.5
_STRAGGLER_SECONDS = 1.0
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def order(command: Sequence[str], env: Mapping[str, str], *, grace: float = 0, scratch: str = "") -> bytes:
    """After SIGTERM the command has `grace` seconds more than its children. The folder `scratch` goes with it."""
    return json.dumps([list(command), dict(env), grace, scratch]).encode() + b"\n"


def read_ending(line: bytes) -> tuple[int | None, str]:
    """The exit status, if the command ended by itself, and how it ended in words."""
    status, words = json.loads(line) if line.endswith(b"\n") else (None, _describe(None))
    return status, words


def _describe(status: int | None) -> str:
    if status is None:
        return "it was stopped"
    if status < 0:
        return f"it was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"it exited with status {status}"


def prctl(option: int, value: int) -> None:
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


def _report(lifeline: socket.socket, status: int | None, words: str = "") -> None:
    with contextlib.suppress(OSError):
        lifeline.sendall(json.dumps([status, words or _describe(status)]).encode() + b"\n")


def main() -> None:
    let_go, ended, childless = threading.Event(), threading.Event(), threading.Event()
    outcome: queue.SimpleQueue[int | None] = queue.SimpleQueue()  # Unlike an event, it is safe in a signal handler.
    # A service manager signals every process. A command that then exits with 0 has not done its work.
    stops: list[int] = []

    def stop(number: int, frame: object) -> None:
        stops.append(number)
        outcome.put(None)

    signal.signal(signal.SIGTERM, stop)
    lifeline = socket.socket(fileno=int(sys.argv[1]))
    line = lifeline.makefile("rb").readline()
    if not line.endswith(b"\n"):
        return
    command, env, grace, scratch = json.loads(line)
    prctl(_PR_SET_CHILD_SUBREAPER, 1)
    try:
        child = subprocess.Popen(
            command, env=env, start_new_session=True, preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        )
    except (OSError, ValueError) as error:
        _report(lifeline, None, f"{command[0]!r} cannot be started ({getattr(error, 'strerror', error)})")
        return
    os.close(0)
    os.close(1)

    def await_owner() -> None:
        with contextlib.suppress(OSError):
            lifeline.recv(1)
        let_go.set()
        ended.wait(_NOTICE_SECONDS)  # Its input has ended too, which stops most servers.
        outcome.put(None)

    def reap() -> None:
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == child.pid:
                    child.returncode = os.waitstatus_to_exitcode(status)
                    outcome.put(child.returncode)
                    ended.set()
        childless.set()

    for work in (await_owner, reap):
        threading.Thread(target=work, daemon=True).start()
    status = outcome.get()
    _report(lifeline, None if stops else status)
    _signal_all(child.pid, signal.SIGTERM)
    ended.wait(grace)
    childless.wait(_STRAGGLER_SECONDS)
    deadline = time.monotonic() + _STRAGGLER_SECONDS
    _signal_all(child.pid, signal.SIGKILL)
    while not childless.wait(0.02) and time.monotonic() < deadline:
        _signal_all(child.pid, signal.SIGKILL)
    if scratch and let_go.is_set():
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
