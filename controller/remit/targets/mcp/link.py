"""Staying connected to one server, and knowing its tools. Each has a task of its own, so none waits on another."""

import asyncio
import contextlib
import contextvars
import importlib
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from remit.config.snapshot import System
from remit.limits import LIMITS
from remit.targets.credentials import Credentials
from remit.targets.mcp.attempts import ATTEMPT, Trouble

if TYPE_CHECKING:
    from remit.targets.mcp.session import Session

log = logging.getLogger(__name__)

_SHORTEST_PAUSE_SECONDS = 0.25
_BETWEEN_LISTINGS_SECONDS = 0.05


class Link:
    def __init__(self, system: System, env: dict[str, str], credentials: Credentials) -> None:
        self.tools: dict[str, dict[str, Any]] | None = None
        """The last listing, redacted, by name. It is a new object only when it differs."""
        self.trouble = ""
        """Why the last attempt to connect failed, if it did."""
        self.on_news: Callable[[], None] = lambda: None
        """Called when either changes."""
        self._system = system
        self._env = env
        self._credentials = credentials
        self._session: Session | None = None
        self._trusted_until = 0.0
        self._wanted = asyncio.Event()
        self._waiting: list[asyncio.Future[Session | Trouble]] = []
        self._task: asyncio.Task[None] | None = None
        self._closed = False

    def start(self) -> None:
        if self._task is None and not self._closed:
            self._task = asyncio.create_task(self._stay_connected(), context=contextvars.Context())

    async def close(self) -> None:
        self._closed = True
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        self._answer(self._waiting, Trouble("Remit is closing this connection; try again"))

    def doubt(self) -> None:
        """Look at the server again, and let no call through until then."""
        self._trusted_until = 0
        self._wanted.set()

    async def session(self) -> "Session":
        """A session whose tools were listed lately. Raises `Trouble`."""
        if self._session and not self._session.ended and time.monotonic() < self._trusted_until:
            return self._session
        if self._closed:
            raise Trouble("Remit has closed this connection; try again")
        self.start()
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        self._wanted.set()
        outcome: Session | Trouble = await turn
        if isinstance(outcome, Trouble):
            raise Trouble(str(outcome), outcome.http_status)
        return outcome

    async def _stay_connected(self) -> None:
        # The import takes half a second, which calls to other systems need not wait for.
        await asyncio.to_thread(importlib.import_module, "remit.targets.mcp.session")
        pause = _SHORTEST_PAUSE_SECONDS
        while not self._closed:
            began = time.monotonic()
            self._wanted.clear()
            trouble = await self._connect_and_serve()
            was_connected, self._session, self._trusted_until = self._session is not None, None, 0
            if was_connected:
                log.info("%s: the connection ended: %s", self._system.name, trouble)
            else:
                self._report(str(trouble))
                self._answer(self._waiting, trouble)
            lasted = time.monotonic() - began
            steady = was_connected and lasted > LIMITS.mcp_relist_seconds
            pause = _SHORTEST_PAUSE_SECONDS if steady else min(pause * 2, LIMITS.mcp_relist_seconds)
            await asyncio.sleep(0 if self._closed else max(0, _SHORTEST_PAUSE_SECONDS - lasted))
            self._wanted.clear()
            if not self._waiting and not self._closed:
                await self._until_wanted(pause)

    async def _connect_and_serve(self) -> Trouble:
        from remit.targets.mcp.session import connect

        try:
            async with (
                asyncio.timeout(LIMITS.mcp_start_seconds) as start,
                connect(self._system, self._env, self._credentials, self.doubt) as session,
            ):
                start.reschedule(None)
                await self._serve(session)
        except TimeoutError:
            pass
        except Trouble as trouble:
            return trouble
        return Trouble(f"it did not answer in time; {LIMITS.describe('mcp_start_seconds')}")

    async def _serve(self, session: "Session") -> None:
        listening = asyncio.create_task(session.listen(self.doubt))
        try:
            while True:
                await self._list(session)
                await asyncio.sleep(_BETWEEN_LISTINGS_SECONDS)
                await self._until_wanted(LIMITS.mcp_relist_seconds)
        except Exception as error:
            self._trusted_until = 0
            while session.calls:  # Closing now would leave their outcomes unknown.
                await asyncio.sleep(0.02)
            if not isinstance(error, TimeoutError):
                raise
        finally:
            listening.cancel()

    async def _list(self, session: "Session") -> None:
        self._wanted.clear()
        if upkeep := ATTEMPT.get():
            upkeep.received_bytes, upkeep.trouble = 0, ""
        asked_before = list(self._waiting)
        async with asyncio.timeout(LIMITS.mcp_start_seconds):
            listed = await session.list_tools()
        tools = {tool["name"]: tool for tool in self._credentials.redactor.scrub_value(listed)}
        if tools != self.tools:
            self.tools = tools
            self.on_news()
        self._report("")
        self._session = session
        # What was asked or announced meanwhile gets a listing of its own.
        if not self._wanted.is_set():
            self._trusted_until = time.monotonic() + LIMITS.mcp_trust_seconds
        self._answer(asked_before, session)

    def _answer(self, turns: "list[asyncio.Future[Session | Trouble]]", outcome: "Session | Trouble") -> None:
        for turn in turns:
            if not turn.done():
                turn.set_result(outcome)
        self._waiting = [turn for turn in self._waiting if not turn.done()]

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            if trouble:
                log.warning("%s cannot be reached: %s", self._system.name, trouble)
            self.trouble = trouble
            self.on_news()

    async def _until_wanted(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wanted.wait()
