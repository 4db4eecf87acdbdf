"""The store as the event loop sees it: group commit on one thread, reads on others."""

import asyncio
import contextlib
import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import InterfaceError, OperationalError

from remit.errors import Unavailable
from remit.store.chain import Chain
from remit.store.database import Database
from remit.store.transaction import Transaction
from remit.store.writer import Job, Writer

T = TypeVar("T")
log = logging.getLogger(__name__)

_LINGER_SECONDS = 0.02
_RETRY_SECONDS = 0.5
_POLL_SECONDS = 1.0

_Waiting = tuple[Job, "asyncio.Future[Any] | None", bool]
"""A job, whoever awaits it, and whether it is tried again until it is committed."""


class Store:
    def __init__(self, database: Database, chain: Chain, lane: int, writer: Writer) -> None:
        self.database = database
        self.chain = chain
        self.lane = lane
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._waiting: list[_Waiting] = []
        self._committing = False
        self._urgent = False
        self._failing = False
        self.stopping = False
        self._timer: asyncio.TimerHandle | None = None
        self._batches: queue.SimpleQueue[list[_Waiting] | None] = queue.SimpleQueue()
        self._listeners: dict[str, set[asyncio.Event]] = defaultdict(set)
        self._readers = ThreadPoolExecutor(6, thread_name_prefix="store-read")
        self._thread = threading.Thread(target=self._commit_batches, name="store-write", daemon=True)
        self._thread.start()

    def write(self, job: Callable[[Transaction], T], *, insist: bool = False) -> "asyncio.Future[T]":
        """Run the job on the writer's thread. Its result arrives once it is durable; keep it short.

        If the commit fails this raises `Unavailable`. With `insist`, the job is then tried again until it holds.
        """
        future: asyncio.Future[T] = self._loop.create_future()
        self._waiting.append((job, future, insist))
        if not self._urgent:
            self._urgent = True
            self._loop.call_soon(self._hand_over)
        return future

    def write_soon(self, job: Job) -> None:
        """Have the job ride along with the next commit, and insist on it."""
        self._waiting.append((job, None, True))
        if self._timer is None:
            self._timer = self._loop.call_later(_LINGER_SECONDS, self._on_timer)

    async def flush(self) -> None:
        """Wait for what `write_soon` was given, so that a read sees it."""
        if self._waiting or self._committing:
            with contextlib.suppress(Unavailable):
                await self.write(lambda tx: None)

    async def read(self, query: Callable[[Connection], T]) -> T:
        return await self._loop.run_in_executor(self._readers, self.read_now, query)

    def read_now(self, query: Callable[[Connection], T]) -> T:
        """`read` for code that is already on another thread."""
        try:
            with self.database.engine.connect() as db:
                return query(db)
        except (OperationalError, InterfaceError) as error:
            raise Unavailable(f"the store cannot be read ({_cause(error)}); try again") from None

    async def until(self, topic: str, check: Callable[[], Awaitable[T | None]], seconds: float) -> T | None:
        """The first result of `check` that is not None. It runs at each signal, and polls for other processes."""
        deadline = time.monotonic() + seconds
        signalled = asyncio.Event()
        self._listeners[topic].add(signalled)
        try:
            while (found := await check()) is None and (left := deadline - time.monotonic()) > 0 and not self.stopping:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(signalled.wait(), min(left, _POLL_SECONDS))
                signalled.clear()
            return found
        finally:
            self._listeners[topic].discard(signalled)
            if not self._listeners[topic]:
                del self._listeners[topic]

    def stop_waiting(self) -> None:
        """End every `until` early, so that long polls do not hold up a shutdown."""
        self.stopping = True
        for listeners in self._listeners.values():
            for listener in listeners:
                listener.set()

    async def close(self) -> None:
        await self.flush()
        self._batches.put(None)
        await asyncio.to_thread(self._thread.join)
        if self._timer:
            self._timer.cancel()
        self._readers.shutdown(wait=False, cancel_futures=True)
        self.database.engine.dispose()

    def _on_timer(self) -> None:
        self._timer = None
        if self._waiting:
            self._urgent = True
            self._hand_over()

    def _hand_over(self) -> None:
        if self._urgent and not self._committing:
            self._committing, self._urgent = True, False
            batch, self._waiting = self._waiting, []
            self._batches.put(batch)

    def _commit_batches(self) -> None:
        while (batch := self._batches.get()) is not None:
            try:
                results, signals = self._writer.commit([waiting[0] for waiting in batch])
            except Exception as error:
                self._loop.call_soon_threadsafe(self._fail, batch, _cause(error))
            else:
                self._loop.call_soon_threadsafe(self._deliver, batch, results, signals)
        self._writer.close()

    def _deliver(self, batch: list[_Waiting], results: list[Any], signals: set[str]) -> None:
        self._committing = self._failing = False
        self._hand_over()
        for (_, future, _), result in zip(batch, results, strict=True):
            if future is None or future.done():
                if future is None and isinstance(result, Exception):
                    log.error("a write to the store failed", exc_info=result)
            elif isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
        for topic in signals:
            for listener in self._listeners.get(topic, ()):
                listener.set()

    def _fail(self, batch: list[_Waiting], cause: str) -> None:
        if not self._failing:
            log.error("the record cannot be written: %s", cause)
        self._committing, self._failing = False, True
        for _, future, _ in batch:
            if future is not None and not future.done():
                future.set_exception(Unavailable(f"the record cannot be written ({cause}); try again later"))
        self._waiting[:0] = [(job, None, True) for job, _, insist in batch if insist]
        if self._timer is None:
            self._timer = self._loop.call_later(_RETRY_SECONDS, self._on_timer)
        self._hand_over()


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
