"""Timing work at a usual size and at ten times that. A wrong result ends the benchmark."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from benchmarks.harness import megabytes

T = TypeVar("T")
Figure = tuple[str, str, str]
"""What was measured, the result and the goal."""

_ENOUGH_SECONDS = 1.0
_MOST_RUNS = 15


def at_both_sizes(usual: str, figures: Callable[[int], Iterator[Figure]]) -> Iterator[dict[str, object]]:
    """`figures` is given the factor, 1 and then 10."""
    for (measure, small, goal), (_, large, _) in zip(list(figures(1)), figures(10), strict=True):
        yield {"Measure": measure, f"Usual: {usual}": small, "Ten times that": large, "Goal": goal}


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"a result is wrong: expected {wanted!r:.300}, found {found!r:.300}")


def once(work: Callable[[], T]) -> tuple[T, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def timed(work: Callable[[], object], wanted: object, prepare: Callable[[], object] = lambda: None) -> str:
    """The median time of as many runs as fit in a second. Each must return `wanted`."""
    runs: list[float] = []
    while sum(runs) < _ENOUGH_SECONDS and len(runs) < _MOST_RUNS:
        prepare()
        found, seconds = once(work)
        expect(found, wanted)
        runs.append(seconds)
    return shown(statistics.median(runs))


def shown(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def peak_megabytes(process: subprocess.Popen, beside: Sequence[int] = ()) -> list[float]:
    """Wait for the process. Returns the most memory that it, and each of the others, held meanwhile."""
    pids = [process.pid, *beside]
    peaks = [0.0] * len(pids)
    while process.poll() is None:
        with contextlib.suppress(TypeError):  # A process that has just ended reports no memory.
            peaks = [max(peak, megabytes(pid, "VmRSS")) for peak, pid in zip(peaks, pids, strict=True)]
        time.sleep(0.02)
    expect(process.returncode, 0)
    return peaks
