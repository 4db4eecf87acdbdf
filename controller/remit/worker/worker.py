"""Leasing an agent's wake-ups one at a time, and running a program for each."""

import contextlib
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import httpx

from remit.client.connection import Connection
from remit.errors import Invalid, RemitError
from remit.text import format_duration
from remit.worker import program
from remit.worker.lease import Lease, is_passing
from remit.worker.workspace import inherited, workspace

T = TypeVar("T")

_LONG_POLL_SECONDS = 25
_ANSWER_SECONDS = _LONG_POLL_SECONDS + 15
_RETRY_SECONDS = 1
_BUILT_IN_NEEDS = ("PYTHONPATH", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")


@dataclass(frozen=True)
class Ending:
    status: Literal["done", "failed", "released", "lost"]
    note: str


class Stopped(BaseException):
    """A signal came while nothing was running."""


class Worker:
    def __init__(
        self,
        connection: Connection,
        command: Sequence[str],
        passed: Sequence[str],
        *,
        time_limit: float,
        lease: float,
        say: Callable[[str], None],
    ) -> None:
        """With no `command` it runs the built-in loop. `passed` names variables that the program inherits."""
        if command and shutil.which(command[0]) is None:
            raise Invalid(f"{command[0]!r} is not a program that can be run; check its path and its permissions")
        if not command:
            own = [name for name in os.environ if name in _BUILT_IN_NEEDS or name.startswith("REMIT_LIMIT_")]
            passed = [*passed, *own]
        self._built_in = not command
        self._command = command or (sys.executable, "-P", "-m", "remit.worker.builtin")
        self._environment = inherited(passed)
        self._connection = connection
        self._time_limit = time_limit
        self._lease_seconds = lease
        self._say = say
        self._stopping = False
        self._busy = False
        connection.http.timeout = httpx.Timeout(_ANSWER_SECONDS, connect=10)

    def run(self, *, once: bool = False, wait: float = 0) -> Ending | None:
        """Work until a signal comes. With `once`, return how one wake-up ended, or None if none came within `wait`."""
        program.hide_own_environment()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                signal.signal(number, self._on_signal)
        with contextlib.suppress(Stopped):
            me = self._me() if once else self._patiently(self._me)
            if self._built_in and not me["model"]:
                raise Invalid(f"agents/{me['agent']}.yaml names no `model`; add one, or give a command after --")
            if once:
                return self._one_within(wait)
            self._say(f"Waiting for wake-ups of {me['agent']}.")
            while not self._stopping:
                if wakeup := self._patiently(lambda: self._next(_LONG_POLL_SECONDS)):
                    self._handle(wakeup)
        return None

    def _on_signal(self, number: int, frame: object) -> None:
        self._stopping = True
        if not self._busy:
            raise Stopped

    def _me(self) -> Any:
        return self._connection.get("/v1/me")

    def _next(self, wait: float) -> Any:
        return self._connection.post("/v1/wakeups/next", wait=wait, lease=self._lease_seconds, token=True)

    def _one_within(self, seconds: float) -> Ending | None:
        deadline = time.monotonic() + seconds
        while not (wakeup := self._next(min(max(0, deadline - time.monotonic()), _LONG_POLL_SECONDS))):
            if time.monotonic() >= deadline:
                return None
        return self._handle(wakeup)

    def _patiently(self, ask: Callable[[], T]) -> T:
        """Keep asking while the controller is away."""
        said = False
        while True:
            try:
                return ask()
            except RemitError as error:
                if not is_passing(error) or self._stopping:
                    raise
                if not said:
                    self._say(f"The controller is away, and will be asked again: {error}")
                said = True
            time.sleep(_RETRY_SECONDS)

    def _handle(self, wakeup: dict[str, Any]) -> Ending:
        self._busy = True
        lease = Lease(self._connection, wakeup, self._lease_seconds)
        self._say(f"{wakeup['id']} started: {wakeup['event']}: {wakeup['title']}")
        try:
            with lease.kept():
                ending = self._run_program(wakeup, lease)
            ending = self._patiently(lambda: _report(lease, ending))
        except RemitError as error:
            ending = Ending("lost", str(error))
        self._say(f"{wakeup['id']} {ending.status}{ending.note and ': '}{ending.note}")
        self._busy = False
        return ending

    def _run_program(self, wakeup: dict[str, Any], lease: Lease) -> Ending:
        event = {name: wakeup[name] for name in ("id", "event", "title", "attempt", "created", "payload")}
        me = self._patiently(self._me)  # Afresh, since a commit may have changed the prompt.
        try:
            with workspace(self._connection.url, wakeup["token"], me, event) as space:
                with program.running(self._command, self._environment, space) as wait:
                    ending = self._watch(wait, lease)
                return Ending(ending.status, ": ".join(filter(None, [ending.note, space.summary()])))
        except OSError as error:
            return Ending("failed", f"it could not be run: {error}")

    def _watch(self, wait: program.Wait, lease: Lease) -> Ending:
        deadline = time.monotonic() + self._time_limit
        while True:
            ended = wait(0.1)
            if ended and ended[0] == 0:
                return Ending("done", "")
            if self._stopping:  # A service manager signals the program too, which is not its failure.
                return Ending("released", "the worker was stopped")
            if ended:
                return Ending("failed", ended[1])
            if lease.lost or lease.paused:
                return Ending("lost", lease.lost) if lease.lost else _PAUSED
            if time.monotonic() >= deadline:
                return Ending("failed", f"it was stopped at the time limit of {format_duration(self._time_limit)}")


_PAUSED = Ending("released", "the agent was paused")


def _report(lease: Lease, ending: Ending) -> Ending:
    if ending.status == "done":
        # A program that is told of a pause stops in good order, with its work undone.
        lease.renew()
        ending = _PAUSED if lease.paused else ending
    if ending.status != "lost":
        {"done": lease.done, "failed": lease.failed, "released": lease.release}[ending.status](ending.note)
    return ending
