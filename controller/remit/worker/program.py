"""Running an agent's program under a warden, so that none of it is left behind, even by a worker that is killed."""

import contextlib
import select
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence

from remit import warden
from remit.worker.workspace import Workspace

_GRACE_SECONDS = 5
_PR_SET_DUMPABLE = 4

Wait = Callable[[float], tuple[int | None, str] | None]
"""Waits so many seconds for the program to end. Gives its exit status, if it has one, and how it ended in words."""


def hide_own_environment() -> None:
    """On Linux, a program of the same user could otherwise read the worker's secrets under /proc."""
    warden.prctl(_PR_SET_DUMPABLE, 0)


@contextlib.contextmanager
def running(command: Sequence[str], environment: Mapping[str, str], space: Workspace) -> Iterator[Wait]:
    arguments = [space.fill(argument) for argument in command]
    order = warden.order(arguments, {**environment, **space.variables}, grace=_GRACE_SECONDS, scratch=str(space.folder))
    lifeline, theirs = socket.socketpair()
    with lifeline, lifeline.makefile("rb") as reports:
        with theirs, space.stdin.open("rb") as stdin:
            process = subprocess.Popen(
                [*warden.COMMAND, str(theirs.fileno())],
                stdin=stdin,
                env={},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

        def wait(seconds: float) -> tuple[int | None, str] | None:
            return warden.read_ending(reports.readline()) if select.select([lifeline], [], [], seconds)[0] else None

        try:
            lifeline.sendall(order)
            yield wait
        finally:
            process.terminate()
            process.wait()
