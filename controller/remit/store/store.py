"""The store as the event loop sees it: group commit on one thread, reads on others."""

import asyncio
import contextlib
import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sqlalchemy import Connection, func, select

from remit.errors import Unavailable
from remit.limits import LIMITS
from remit.store.chain import Chain
from remit.store.database import Database, cause_of
from remit.store.transaction import Transaction
from remit.store.writer import Job, Unconfirmed, Writer

T = TypeVar("T")
log = logging.getLogger(__name__)

_LINGER_SECONDS = 0.02
_RETRY_SECONDS = 0.5
_POLL_SECONDS = 1.0
_GLANCE_SECONDS = 0.05
_NAMED_LOCKS = 0x72656D02

_Waiting = tuple[Job, "asyncio.Future[Any] | None", bool]
"""A job, whoever awaits it, and whether it is tried again until it is committed."""


class Store:
    def __init__(self, database: Database, chain: Chain, writer: Writer) -> None:
        self.database = database
        self.chain = chain
        self.writer = writer
        self._loop = asyncio.get_running_loop()
        self._waiting: list[_Waiting] = []
        self._committing = False
        self._urgent = False
        self._failure = ""
        self.stopping = False
        self._timer: asyncio.TimerHandle | None = None
        self._batches: queue.SimpleQueue[list[_Waiting] | None] = queue.SimpleQueue()
        self._listeners: dict[str, set[asyncio.Event]] = defaultdict(set)
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._readers = ThreadPoolExecutor(6, thread_name_prefix="store-read")
        self._thread = threading.Thread(target=self._commit_batches, name="store-write", daemon=True)
        self._thread.start()
        self._tasks = []
        if database.shared:
            from remit.store.postgres import listen

            self._tasks = [asyncio.create_task(work) for work in (self._keep_in_touch(), listen(database, self._hear))]

    @property
    def lane(self) -> int:
        return self.writer.lane

    def write(self, job: Callable[[Transaction], T], *, insist: bool = False) -> "asyncio.Future[T]":
        """Run the job on the writer's thread. Its result arrives once it is durable; keep it short.

        If the commit fails this raises `Unavailable`, or `Unconfirmed` if it may have happened all the same.
        With `insist`, the job is then tried again until it holds, and holds once.
        """
        future: asyncio.Future[T] = self._loop.create_future()
        if self.database.away:
            future.set_exception(_unwritable(self.database.away))
            if insist:
                self.write_soon(job)
            return future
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
        with self.database.reading(), self.database.engine.connect() as db:
            return query(db)

    def require_writable(self) -> None:
        if self._failure:
            raise _unwritable(self._failure)

    @contextlib.asynccontextmanager
    async def exclusive(self, name: str) -> AsyncIterator[None]:
        """Hold a lock that all replicas share, for slow work outside the store such as a push.

        It is lost with the connection, so the work must still be safe beside a rival: compare and swap.
        """

        async with self._locks[name]:
            if not self.database.shared:
                yield
                return
            deadline = time.monotonic() + LIMITS.git_seconds
            while (holder := await self._loop.run_in_executor(self._readers, self._try_lock, name)) is None:
                if time.monotonic() > deadline:
                    raise Unavailable(f"another replica is still busy with {name}; {LIMITS.describe('git_seconds')}")
                await asyncio.sleep(_GLANCE_SECONDS)
            with contextlib.closing(holder):
                yield

    def _try_lock(self, name: str) -> Connection | None:
        """A connection that holds the lock until it is closed."""
        with self.database.reading(), contextlib.ExitStack() as unless_locked:
            db = unless_locked.enter_context(self.database.engine.connect())
            if not db.scalar(select(func.pg_try_advisory_lock(_NAMED_LOCKS, func.hashtext(name)))):
                return None
            db.detach()
            unless_locked.pop_all()
            return db

    async def until(
        self, topic: str, check: Callable[[], Awaitable[T | None]], seconds: float, poll: float = _POLL_SECONDS
    ) -> T | None:
        """The first result of `check` that is not None. It runs at each signal, and polls for other processes."""
        deadline = time.monotonic() + seconds
        signalled = asyncio.Event()
        self._listeners[topic].add(signalled)
        try:
            while (found := await check()) is None and (left := deadline - time.monotonic()) > 0 and not self.stopping:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(signalled.wait(), min(left, poll))
                signalled.clear()
            return found
        finally:
            self._listeners[topic].discard(signalled)
            if not self._listeners[topic]:
                del self._listeners[topic]

    def awaited(self, prefix: str) -> list[str]:
        """The rest of each topic with this prefix that somebody waits on, so that one query can poll for them all."""
        return [topic.removeprefix(prefix) for topic in self._listeners if topic.startswith(prefix)]

    def signal(self, topic: str) -> None:
        """Wake this process's waiters."""
        for listener in self._listeners.get(topic, ()):
            listener.set()

    def stop_waiting(self) -> None:
        """End every `until` early, so that long polls do not hold up a shutdown."""
        self.stopping = True
        for listeners in self._listeners.values():
            for listener in listeners:
                listener.set()

    async def drain(self, seconds: float) -> None:
        """Wait for the calls in flight to have their outcomes, even those whose callers have hung up."""
        deadline = time.monotonic() + seconds
        while self.writer.open_calls and time.monotonic() < deadline:
            await asyncio.sleep(_GLANCE_SECONDS)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.flush()
        self._batches.put(None)
        await asyncio.to_thread(self._thread.join)
        if self._timer:
            self._timer.cancel()
        self._readers.shutdown(wait=False, cancel_futures=True)
        self.database.engine.dispose()

    def _on_timer(self) -> None:
        self._timer = None
        if self._waiting or self._failure:
            self._urgent = True
            self._hand_over()

    def _hand_over(self) -> None:
        if self._urgent and not self._committing:
            self._committing, self._urgent = True, False
            batch, self._waiting = self._waiting, []
            self._batches.put(batch)

    async def _keep_in_touch(self) -> None:
        """An idle replica too must notice an outage, and retake its lane after one. This writes nothing."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if not (self._committing or self._failure):
                self.write_soon(lambda tx: None)

    def _commit_batches(self) -> None:
        unconfirmed: list[_Waiting] = []
        while (batch := self._batches.get()) is not None:
            try:
                if self.writer.unconfirmed and not self.writer.settle():
                    batch = unconfirmed + batch
                results, signals = self.writer.commit([waiting[0] for waiting in batch])
            except Unconfirmed as error:
                unconfirmed = _insisted(batch)
                self._loop.call_soon_threadsafe(self._fail, batch, str(error), True)
            except Exception as error:
                self._loop.call_soon_threadsafe(self._fail, batch, cause_of(error), False)
            else:
                self._loop.call_soon_threadsafe(self._deliver, batch, results, signals)
        self.writer.close()

    def _deliver(self, batch: list[_Waiting], results: list[Any], signals: set[str]) -> None:
        if self._failure:
            log.info("the record can be written again")
            self._failure = self.database.away = ""
        self._committing = False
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
            self.signal(topic)

    def _hear(self, notice: str) -> None:
        sender, _, topic = notice.partition(" ")
        if sender != self.writer.owner:
            self.signal(topic)

    def _fail(self, batch: list[_Waiting], cause: str, unconfirmed: bool) -> None:
        if not self._failure:
            log.error("the record cannot be written: %s", cause)
        self._committing, self._failure = False, cause or "no cause was given"
        if unconfirmed:
            message = f"the store did not confirm the write ({cause}); check whether it took effect once it is back"
            _refuse(batch, lambda: Unconfirmed(message))
            batch = []
        if self.database.shared:  # Nobody queues behind a database that may hang. The timer looks for its return.
            self.database.away, self._urgent = self._failure, False
            batch, self._waiting = batch + self._waiting, []
        _refuse(batch, lambda: _unwritable(cause))
        self._waiting[:0] = _insisted(batch)
        if self._timer is None:
            self._timer = self._loop.call_later(_RETRY_SECONDS, self._on_timer)
        self._hand_over()


def _insisted(batch: list[_Waiting]) -> list[_Waiting]:
    return [(job, None, True) for job, _, insist in batch if insist]


def _refuse(batch: list[_Waiting], error: Callable[[], Exception]) -> None:
    for _, future, _ in batch:
        if future is not None and not future.done():
            future.set_exception(error())


def _unwritable(cause: str) -> Unavailable:
    return Unavailable(f"the record cannot be written ({cause}); try again later")
