"""Grants that have gone unused for long enough, and through enough work, to be taken away."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from remit.doctor.checks import edits
from remit.doctor.checks.diagnosis import Case, Diagnosis, Json, listed
from remit.text import format_duration, plural, quoted


def unused_grants(case: Case) -> Iterator[Diagnosis]:
    title = f"Remove the grants that {case.agent} does not use"
    rejections = (each for each in case.file["proposals"] if each["status"] == "rejected")
    refused = [each["created"] for each in rejections if each["title"] == quoted(title)]
    record, rules = case.long_record, case.file["rules"]
    # A rejection stands for every grant that the agent had then. So does a policy test that expects the grant.
    unused = {
        row["action"]: row
        for row in long_unused(record, case.settings.unused_after, case.settings.unused_calls)
        if row["action"] not in case.file["tested"]["allow"] + case.file["tested"]["ask"]
        and not (refused and row["held_since"] <= max(*refused, record["since"]))
    }
    if not (gone := _removable(set(unused), rules)):
        return
    youngest = max((unused[action] for action in gone), key=lambda row: row["held_since"])
    entries = [rule for rule in rules if rule["from"] == "file" and rule["effect"] != "deny"]
    yield Diagnosis(
        "unused-grants",
        "config",
        case.agent,
        title,
        f"Since {record['since'][:10]} it has not tried {listed(sorted(gone), 30)}. It has had each for at least "
        f"{format_duration(_age(record, youngest))}, through {plural(youngest['ok_calls_since'], 'successful call')}.",
        "No call that it made in that time would be decided otherwise. Reject this if it needs them on rare occasions.",
        partial(
            edits.take_away,
            {
                (rule["effect"], rule["index"]): [action for action in rule["actions"] if action not in gone]
                for rule in entries
                if gone.intersection(rule["actions"])
            },
            [role for role, granted in _roles(rules).items() if granted and granted <= gone],
        ),
        began=youngest["held_since"],
    )


def long_unused(record: Json, seconds: float, calls: int) -> list[Json]:
    return [row for row in record["unused_grants"] if _age(record, row) >= seconds and row["ok_calls_since"] >= calls]


def _age(record: Json, row: Json) -> float:
    return (datetime.fromisoformat(record["until"]) - datetime.fromisoformat(row["held_since"])).total_seconds()


def _roles(rules: list[Json]) -> dict[str, set[str]]:
    """What each role grants. One that also denies something must stay, so it gets a grant that is never unused."""
    roles: dict[str, set[str]] = {}
    for rule in rules:
        if rule["from"] == "role":
            roles.setdefault(rule["role"], set()).update([""] if rule["effect"] == "deny" else rule["actions"])
    return roles


def _removable(unused: set[str], rules: list[Json]) -> set[str]:
    """The actions whose every grant can go.

    Taking away only some could widen access: without its `ask` entry, a role's `allow` would run at once.
    """
    indivisible = list(_roles(rules).values()) + [
        set(rule["actions"])
        for rule in rules
        if rule["from"] == "file" and (rule["effect"] == "ask" or (rule["effect"] == "allow" and rule["when"]))
    ]
    while staying := [granted for granted in indivisible if granted & unused and not granted <= unused]:
        unused = unused.difference(*staying)
    return unused
