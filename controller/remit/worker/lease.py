"""Holding one wake-up while its program runs, through a controller's restart too."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from remit.client.connection import Connection
from remit.errors import RemitError, Unavailable

_RENEW_AT_LEAST_EVERY_SECONDS = 5


def is_passing(error: RemitError) -> bool:
    """The controller is away or starting, and has not said no."""
    return error.http_status == Unavailable.http_status


class Lease:
    def __init__(self, connection: Connection, wakeup: dict[str, Any], seconds: float) -> None:
        self.lost = ""
        """Why the wake-up is no longer this worker's."""
        self.paused = False
        self._connection = connection
        self._path = f"/v1/wakeups/{wakeup['id']}"
        self._attempt = wakeup["attempt"]
        self._seconds = seconds

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """Renews on a thread, so that a controller which hangs cannot hold up the time limit."""
        over = threading.Event()

        def keep() -> None:
            while not self.lost and not over.wait(min(self._seconds / 4, _RENEW_AT_LEAST_EVERY_SECONDS)):
                with contextlib.suppress(RemitError):
                    self.renew()

        threading.Thread(target=keep, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def renew(self) -> None:
        try:
            renewed = self._connection.post(f"{self._path}/renew", attempt=self._attempt, lease=self._seconds)
        except RemitError as error:
            if is_passing(error):
                raise
            self.lost = str(error)
        else:
            self.paused = self.paused or renewed["paused"]

    def done(self, summary: str) -> None:
        self._connection.post(f"{self._path}/done", summary=summary)

    def failed(self, reason: str) -> None:
        self._connection.post(f"{self._path}/failed", attempt=self._attempt, reason=reason)

    def release(self, reason: str) -> None:
        self._connection.post(f"{self._path}/release", attempt=self._attempt, reason=reason)
