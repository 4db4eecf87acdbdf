"""Counting calls and their durations, cheaply enough to do for every one."""

from bisect import bisect_left

from remit.gateway.call import Call

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0)
"""Upper bounds, in seconds."""


class Meter:
    def __init__(self) -> None:
        self.tallies: dict[tuple[str, str, str], list[float]] = {}
        """Agent, system and status → the calls in each bucket, those beyond the last, and the sum of their seconds.

        The names come from the config, never from a request, so a caller cannot make this grow.
        """

    def observe(self, call: Call, status: str, seconds: float) -> None:
        access = call.access
        key = call.caller.name, access.action.system.name if access else "", status
        tally = self.tallies.get(key)
        if tally is None:
            tally = self.tallies[key] = [0] * (len(BUCKETS) + 2)
        tally[bisect_left(BUCKETS, seconds)] += 1
        tally[-1] += seconds
