"""A work record's series as shapes. Every position is a percentage, so the chart fits any width."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from remit.text import format_time

BANDS = {"good": "Ran", "wait": "Parked or held", "bad": "Denied or failed"}
_BAND_OF = {"ok": "good", "parked": "wait", "paused": "wait", "limited": "wait", "running": "wait"}


@dataclass(frozen=True)
class Bar:
    x: float
    y: float
    height: float
    band: str
    label: str


@dataclass(frozen=True)
class Marker:
    x: float
    commit: str
    changed: bool


@dataclass(frozen=True)
class Chart:
    top: int
    width: float
    bars: list[Bar]
    markers: list[Marker]
    ticks: list[str]
    """The times at its start, middle and end."""


def by_band(outcomes: dict[str, int]) -> dict[str, int]:
    """Every outcome is in one band, so they add up to the calls."""
    return {band: sum(n for status, n in outcomes.items() if _BAND_OF.get(status, "bad") == band) for band in BANDS}


def _seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def _round_up(highest: int) -> int:
    """A round, even number, so that the middle line has a whole label too."""
    unit = 10 ** int(math.log10(max(highest, 1)))
    return int(next(unit * factor for factor in (2, 4, 6, 8, 10) if unit * factor >= highest))


def draw(series: dict[str, Any], commits: list[dict[str, Any]]) -> Chart:
    points = series["points"]
    top, slot = _round_up(max(point["calls"] for point in points)), 100 / len(points)
    width = min(slot * 0.76, 6)
    bars = []
    for index, point in enumerate(points):
        counts = ", ".join(f"{count:,} {status}" for status, count in point["outcomes"].items())
        label, y = f"{point['time'][:16].replace('T', ' ')} UTC: {counts}", 100.0
        for band, count in by_band(point["outcomes"]).items():
            if count:
                y -= (height := 100 * count / top)
                bars.append(Bar(round((index + 0.5) * slot - width / 2, 2), round(y, 2), round(height, 2), band, label))
    start, span = _seconds(points[0]["time"]), series["step_seconds"] * len(points)
    markers = [
        Marker(round(max(0, 100 * (_seconds(row["activated"]) - start) / span), 2), row["commit"], row["changed"])
        for row in commits
        if row["activated"]
    ]
    ticks = [format_time(start + span * share) for share in (0, 0.5, 1)]
    return Chart(top, round(width, 2), bars, markers, ticks)
