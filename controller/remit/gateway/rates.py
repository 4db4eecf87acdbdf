"""Calls per minute, counted over a sliding window in this process."""

import math
import time
from collections import defaultdict, deque


class Rates:
    def __init__(self) -> None:
        self._recent: dict[str, deque[float]] = defaultdict(deque)

    def seconds_to_wait(self, agent: str, per_minute: int) -> int:
        """Zero if the call may go ahead, and then it is counted."""
        now, recent = time.monotonic(), self._recent[agent]
        while recent and recent[0] <= now - 60:
            recent.popleft()
        if len(recent) >= per_minute:
            return math.ceil(recent[-per_minute] + 60 - now)
        recent.append(now)
        return 0
