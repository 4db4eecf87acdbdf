"""A system or the platform is wrong. That shows only when the agents' records are laid side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from remit.config.fields import OWN_SYSTEM
from remit.doctor.checks.assignment import times_limited
from remit.doctor.checks.config import keeps_being_wrong, symptom
from remit.doctor.checks.diagnosis import ENOUGH, Case, Diagnosis, Json, last_seen, listed
from remit.text import plural

_SEVERAL = 2
_MISLED = 3
_REFUSED = (401, 403)
_NOT_UNDERSTOOD = (400, 404, 405, 406, 410, 415, 422, 501)


@dataclass
class _Traffic:
    """All agents' calls of one system or one action."""

    last_ok: str = ""
    failures: list[Json] = field(default_factory=list)

    def unbroken(self, matches: Callable[[Json], bool]) -> list[Json]:
        """The matching failures, if enough of them came after anybody's last success."""
        since = [(row, sum(time > self.last_ok for time in row["latest"])) for row in self.failures if matches(row)]
        return [row for row, count in since if count] if sum(count for _, count in since) >= ENOUGH else []

    def report(self, check: str, title: str, advice: str, rows: list[Json]) -> Diagnosis:
        answers = sorted({str(row["target_status"] or "no usable answer") for row in rows})
        success = f"None has succeeded since {self.last_ok}." if self.last_ok else "None succeeded in the period."
        evidence = f"{_counted(rows)} failed with {listed(answers)}. {success} {_last(rows)}"
        system, explains = rows[0]["action"].partition(".")[0], frozenset(("failed", row["action"]) for row in rows)
        return Diagnosis(check, "system", system, title, evidence, advice, None, explains, began=self.last_ok)


def diagnose(cases: list[Case]) -> Iterator[Diagnosis]:
    systems: dict[str, _Traffic] = defaultdict(_Traffic)
    actions: dict[str, _Traffic] = defaultdict(_Traffic)
    for case in cases:
        for action, row in case.actions.items():
            system = action.partition(".")[0]
            if system != OWN_SYSTEM and action in case.file["actions"]:
                failures = [
                    each | {"agent": case.agent} for each in case.record["failures"] if each["action"] == action
                ]
                for traffic in (systems[system], actions[action]):
                    traffic.last_ok = max(traffic.last_ok, row["last_ok"] or "")
                    traffic.failures += failures
    for system, traffic in sorted(systems.items()):
        whole = list(_of_system(system, traffic))
        yield from whole or _of_actions(system, actions)
        yield from _throttled(system, traffic)
    yield from _misleading_parameters(cases)
    yield from _shared_limits(cases)


def _of_system(system: str, traffic: _Traffic) -> Iterator[Diagnosis]:
    if rows := traffic.unbroken(lambda row: row["target_status"] in _REFUSED):
        advice = f"It may have expired or lost its rights. Deposit a new one with `remit connect {system}`."
        title = f"{system} refuses its credential"
        yield traffic.report("credential", title, advice, rows)
    elif rows := traffic.unbroken(_is_outage):
        advice = f"Check that it is up, and that `url` in systems/{system}.yaml is right."
        yield traffic.report("outage", f"{system} fails for everybody", advice, rows)


def _is_outage(row: Json) -> bool:
    # With a 2xx, the manifest's `failed_when` spoke: the system is up.
    return row["target_status"] is None or (row["target_status"] >= 500 and row["target_status"] != 501)


def _of_actions(system: str, actions: dict[str, _Traffic]) -> Iterator[Diagnosis]:
    for action, traffic in sorted(actions.items()):
        if action.partition(".")[0] != system:
            continue
        rows = traffic.unbroken(lambda row: row["target_status"] in _NOT_UNDERSTOOD)
        # If the action has worked and only one agent is refused, that agent's values are the likelier cause.
        if len({row["agent"] for row in rows}) >= (_SEVERAL if traffic.last_ok else 1):
            advice = "They fitted the manifest, yet the API refused them. Compare its path and parameters with the API."
            title = f"The manifest of {action} disagrees with its API"
            yield traffic.report("manifest", title, advice, rows)
        elif rows := traffic.unbroken(lambda row: row["target_status"] in _REFUSED):
            title, advice = f"The credential of {system} is refused for {action}", "It may lack a scope or a right."
            yield traffic.report("credential", title, advice, rows)
        elif rows := traffic.unbroken(_is_outage):
            title, advice = f"{action} fails for everybody", "Look at the system's own log for these calls."
            yield traffic.report("outage", title, advice, rows)


def _throttled(system: str, traffic: _Traffic) -> Iterator[Diagnosis]:
    rows = [row for row in traffic.failures if row["target_status"] == 429]
    if sum(row["count"] for row in rows) >= 2 * ENOUGH and len({row["agent"] for row in rows}) >= _SEVERAL:
        advice = "They share one credential, and so one quota. Raise it there, or set `limits` for these agents."
        title = f"Several agents hit the rate limit of {system}"
        yield Diagnosis("shared-limit", "system", system, title, f"{_counted(rows)} got 429. {_last(rows)}", advice)


def _misleading_parameters(cases: list[Case]) -> Iterator[Diagnosis]:
    wrong: dict[tuple[str, ...], list[Json]] = defaultdict(list)
    for case in cases:
        for row in keeps_being_wrong(case):
            if "schema" in row:
                wrong[symptom(row)].append(row | {"agent": case.agent, "count": row["since_change"]})
    for (kind, action, parameter), rows in sorted(wrong.items()):
        if len(rows) >= _MISLED:
            system = action.partition(".")[0]
            yield Diagnosis(
                "misleading-parameter",
                "platform" if system == OWN_SYSTEM else "system",
                system,
                f"Several agents get {parameter} of {action} wrong",
                f"{_counted(rows)} were invalid there. {_last(rows)}",
                "When so many make one mistake, the manifest is the place to mend it: its schema, or its description.",
                explains=frozenset([(kind, action, parameter)]),
            )


def _shared_limits(cases: list[Case]) -> Iterator[Diagnosis]:
    for status, limit, advice in (
        ("limited", "rate limits", "Look at `limits` in their files, and at REMIT_LIMIT_PENDING_APPROVALS."),
        ("too_large", "the limit on a request's size", "REMIT_LIMIT_REQUEST_BYTES sets it."),
    ):
        rows = [{"agent": case.agent, "count": met} for case in cases if (met := times_limited(case, status))]
        if len(rows) >= _SEVERAL:
            title, evidence = f"Several agents keep running into {limit}", f"{_counted(rows)} ended as {status}."
            yield Diagnosis(
                "shared-limit", "platform", OWN_SYSTEM, title, evidence, advice, None, frozenset([(status,)])
            )


def _counted(rows: list[Json]) -> str:
    return f"{plural(sum(row['count'] for row in rows), 'call')} by {listed(sorted({row['agent'] for row in rows}))}"


def _last(rows: list[Json]) -> str:
    return last_seen(max(rows, key=lambda row: row["last"]))
