"""Errors that a person is meant to read. Each message names the place and the remedy."""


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
