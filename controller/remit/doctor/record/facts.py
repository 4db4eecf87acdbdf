"""From one agent's tally to the facts that people and the Doctor read. No value of any call is among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import orjson

from remit.config.snapshot import Config
from remit.doctor.record.counting import FAILURES, LATEST_FAILURES, Figures, Tally
from remit.text import format_time, quoted

MOST_ROWS = 100
_MOST_REASONS = 5
_PLACE = re.compile(r"^(\S+:\d+) ")
_ENDINGS = {"approved": "granted", "rejected": "rejected", "expired": "expired", "void": "void"}


def time_of(milliseconds: int) -> str:
    return format_time(milliseconds / 1000)


@dataclass(frozen=True)
class Calls:
    """Calls that are alike in all that is counted."""

    figures: Figures
    commit: str
    action: str
    status: str = ""
    rule: str = ""
    cause: str = ""
    """The target's status, or the wrong parameters as JSON."""


def summed(calls: Iterable[Calls]) -> dict[str, Any]:
    outcomes: Counter[str] = Counter()
    for alike in calls:
        outcomes[alike.status] += alike.figures.count
    return {"calls": outcomes.total(), "outcomes": dict(outcomes.most_common())}


def latency(bands: list[Figures]) -> dict[str, float] | None:
    """Milliseconds from sending to the answer. Percentiles are the mean of their band."""
    count = sum(band.count for band in bands)
    if not count:
        return None
    found, passed = {"mean": sum(band.total for band in bands) / count}, 0
    for band in sorted(bands, key=lambda band: band.total / band.count):
        passed += band.count
        for name, share in (("p50", 0.5), ("p95", 0.95)):
            if passed >= share * count:
                found.setdefault(name, band.total / band.count)
    return {name: round(microseconds / 1000, 1) for name, microseconds in found.items()}


class Facts:
    def __init__(self, config: Config, tally: Tally, since_change: set[str]) -> None:
        self._config = config
        self._tally = tally
        self._since_change = since_change
        self.calls = [Calls(figures, *key) for key, figures in tally.of_kind("call")]
        self._bands = tally.of_kind("latency")

    def _name(self, action: str) -> str:
        # An agent can call any name, and the record keeps it.
        return action if action in self._config.actions else quoted(action)

    def latency_by(self, part: Callable[[tuple[Any, ...]], str]) -> dict[str, dict[str, float] | None]:
        """`part` picks from a commit and an action."""
        bands: dict[str, dict[int, Figures]] = defaultdict(lambda: defaultdict(Figures))
        for key, figures in self._bands:
            bands[part(key)][key[2]].add(figures.count, figures.total)
        return {name: latency(list(found.values())) for name, found in bands.items()}

    def actions(self) -> list[dict[str, Any]]:
        by_action: dict[str, list[Calls]] = defaultdict(list)
        for alike in self.calls:
            by_action[alike.action].append(alike)
        latencies = self.latency_by(lambda key: key[1])
        usage: dict[str, dict[str, int]] = defaultdict(dict)
        for (action, direction), figures in self._tally.of_kind("usage"):
            usage[action][direction] = int(figures.total)
        rows: list[dict[str, Any]] = []
        for action, calls in by_action.items():
            succeeded = [alike.figures.last_ms for alike in calls if alike.status == "ok"]
            known = self._config.actions.get(action)
            rows.append(
                {"action": self._name(action), "read_only": known and known.read_only}
                | summed(calls)
                | {"since_change": summed(alike for alike in calls if alike.commit in self._since_change)["outcomes"]}
                | {"latency_ms": latencies.get(action), "last_ok": time_of(max(succeeded)) if succeeded else None}
                | ({"usage": usage[action]} if action in usage else {})
            )
        rows.sort(key=lambda row: (-row["calls"], row["action"]))
        unknown = [row for row in rows if row["read_only"] is None]
        return [row for row in rows if row["read_only"] is not None] + unknown[:MOST_ROWS]

    def by_rule(self, status: str) -> list[dict[str, Any]]:
        """Calls with this status. A rule that moved to another line is still one rule."""
        found = self._rows((alike, _PLACE.sub("", alike.rule)) for alike in self.calls if alike.status == status)
        return [
            {"action": self._name(action), "rule": rule, "place": (place := _PLACE.match(newest.rule)) and place[1]}
            | shown
            for action, rule, newest, shown in found
        ]

    def invalid(self) -> list[dict[str, Any]]:
        wrong = (
            (alike, parameter)
            for alike in self.calls
            if alike.status == "invalid"
            for parameter in {self._parameter(alike.action, name) for name in orjson.loads(alike.cause or "[]")} or [""]
        )
        return [
            {"action": self._name(action), "parameter": parameter or None} | shown | self._expected(action, parameter)
            for action, parameter, _, shown in self._rows(wrong)
        ]

    def _parameter(self, action: str, path: str) -> str:
        """The declared parameter that the path lies in. Any other name is the agent's own invention."""
        known = self._config.actions.get(action)
        declared = known.operation.properties if known else {}
        return next((name for name in (path, path.partition(".")[0]) if name in declared), None) or quoted(path)

    def _expected(self, action: str, parameter: str) -> dict[str, Any]:
        if (known := self._config.actions.get(action)) is None:
            return {}
        operation = known.operation
        if parameter not in operation.properties:
            return {"parameters": list(operation.properties)}
        required = parameter in operation.input_schema.get("required", ())
        return {"schema": operation.properties[parameter], "required": required}

    def failures(self) -> list[dict[str, Any]]:
        latest: dict[tuple[str, ...], list[int]] = defaultdict(list)
        by_action: Counter[str] = Counter()
        for (action, status, cause, at_ms), figures in sorted(self._tally.of_kind("failure"), key=lambda f: -f[0][3]):
            latest[action, status, cause] += [at_ms] * min(figures.count, max(0, LATEST_FAILURES - by_action[action]))
            by_action[action] += figures.count
        failed = ((alike, (alike.status, alike.cause)) for alike in self.calls if alike.status in FAILURES)
        return [
            {"action": self._name(action), "status": status, "target_status": int(cause) if cause else None}
            | shown
            | {"latest": [time_of(at_ms) for at_ms in latest[action, status, cause]]}
            for action, (status, cause), _, shown in self._rows(failed)
        ]

    def repeats(self) -> list[dict[str, Any]]:
        """A burst is one set of values within one minute. Its first call is not counted."""
        again = [Calls(figures, *key) for key, figures in self._tally.of_kind("repeat")]
        bursts: Counter[str] = Counter()
        for alike in again:
            bursts[alike.action] += int(alike.figures.total)
        rows = self._rows((alike, "") for alike in again)
        return [{"action": self._name(action), "bursts": bursts[action]} | shown for action, _, _, shown in rows]

    def approvals(self) -> list[dict[str, Any]]:
        endings: dict[str, Counter[str]] = defaultdict(Counter)
        reasons: dict[str, Counter[str]] = defaultdict(Counter)
        waited: dict[str, Figures] = defaultdict(Figures)
        for (action, status, reason), figures in self._tally.of_kind("approval"):
            endings[action][status] += figures.count
            if status in ("approved", "rejected"):
                waited[action].add(figures.count, figures.total)
            if reason:
                reasons[action][reason] += figures.count
        return [
            {"action": self._name(action)}
            | {word: counts[status] for status, word in _ENDINGS.items()}
            | {
                "mean_wait_seconds": round(wait.total / wait.count, 1) if (wait := waited[action]).count else None,
                "reasons": [
                    {"reason": quoted(reason), "count": count}
                    for reason, count in sorted(reasons[action].items(), key=lambda r: (-r[1], r[0]))[:_MOST_REASONS]
                ],
            }
            for action, counts in sorted(endings.items(), key=lambda item: (-item[1].total(), item[0]))
        ]

    def wakeups(self, commits: set[str] | None = None) -> dict[str, int]:
        ended = {"done": 0, "failed": 0}
        for (commit, status), figures in self._tally.of_kind("wakeup"):
            if status in ended and (commits is None or commit in commits):
                ended[status] += figures.count
        return ended

    def _rows(self, labelled: Iterable[tuple[Calls, Any]]) -> list[tuple[str, Any, Calls, dict[str, Any]]]:
        """By action and label, most frequent first: the newest of its calls, and its figures as they are shown."""
        rows: dict[tuple[str, Any], list[Calls]] = defaultdict(list)
        for alike, label in labelled:
            rows[alike.action, label].append(alike)
        found: list[tuple[str, Any, Calls, dict[str, Any]]] = []
        for (action, label), calls in sorted(rows.items()):
            newest = max(calls, key=lambda alike: alike.figures.last_call)
            shown = {
                "count": sum(alike.figures.count for alike in calls),
                "since_change": sum(alike.figures.count for alike in calls if alike.commit in self._since_change),
                "last": time_of(newest.figures.last_ms),
                "last_call": str(newest.figures.last_call),
            }
            found.append((action, label, newest, shown))
        return sorted(found, key=lambda row: -row[3]["count"])[:MOST_ROWS]
