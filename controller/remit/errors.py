"""Errors that a person is meant to read. Each message names the place and the remedy."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger


class RemitError(Exception):
    """A refusal or a fault with a known cause. Faces show the message and never a traceback."""

    http_status = 409

    def __init__(self, message: str = "", **more: object) -> None:
        """`more` becomes further fields of the JSON error."""
        super().__init__(message)
        self.more = more


class Invalid(RemitError):
    http_status = 422


class Unauthenticated(RemitError):
    http_status = 401


class Forbidden(RemitError):
    http_status = 403


class NotFound(RemitError):
    http_status = 404


class TooLarge(RemitError):
    http_status = 413


class Unavailable(RemitError):
    """Something that Remit depends on is away. Trying again later may work."""

    http_status = 503


@contextlib.contextmanager
def only_logged(log: "Logger", failure: str, *, warn: bool = False) -> Iterator[None]:
    """For background work that is tried again. Only a fault with no known cause is worth a traceback."""
    try:
        yield
    except RemitError as error:
        (log.warning if warn else log.debug)("%s: %s", failure, error)
    except Exception:
        log.exception("%s", failure)
