"""What a transport saw of one request. It decides between "not sent", "failed" and "unknown"."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Attempt:
    seconds: float
    sent: bool = False
    """Some of it may have reached the server."""
    given_up: bool = False
    """Its caller has been answered, so it must not leave any more."""
    http_status: int = 0
    had_session: bool = False
    received_bytes: int = 0
    too_large: bool = False
    trouble: str = ""
    """Why the transport could not carry it."""


ATTEMPT: ContextVar[Attempt | None] = ContextVar("attempt", default=None)
"""The SDK carries the caller's context into the task that writes the request."""


class Trouble(Exception):
    """The server cannot be used now. The message is redacted and says why."""

    def __init__(self, message: str, http_status: int = 0) -> None:
        super().__init__(message)
        self.http_status = http_status
