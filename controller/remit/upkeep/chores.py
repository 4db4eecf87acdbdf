"""Work that a controller repeats for as long as it runs."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from remit.errors import only_logged

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chore:
    rest_seconds: float
    """Between the end of one round and the start of the next."""
    work: Callable[[], Awaitable[object]]
    first_after: float = 0

    async def repeat(self) -> None:
        """Until cancelled. One failure does not end it."""
        await asyncio.sleep(self.first_after)
        while True:
            with only_logged(log, "background work failed"):
                await self.work()
            await asyncio.sleep(self.rest_seconds)
