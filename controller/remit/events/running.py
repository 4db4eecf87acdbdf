"""What events need of the layers above them. The server hands it in."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from remit.config.snapshot import Config
from remit.targets.connecting import Targets
from remit.targets.target import Answer


class Running(Protocol):
    """The active commit."""

    @property
    def commit(self) -> str: ...

    @property
    def config(self) -> Config: ...

    @property
    def targets(self) -> Targets: ...


Current = Callable[[], Running]
"""Raises `Unavailable` until a commit is active."""

Errand = Callable[[str, Any, str], Awaitable[Answer]]
"""Calls an action with these parameters as Remit itself. The record cites the third argument as the rule."""
