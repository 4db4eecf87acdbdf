"""The agent's file is wrong, and the Doctor can say how to mend it."""

import json
from collections.abc import Iterator
from functools import partial

from remit.doctor.checks import edits
from remit.doctor.checks.diagnosis import ENOUGH, Case, Diagnosis, Json, last_seen, listed
from remit.text import plural, visible

_WRONG_SHARE = 0.2
_TYPES = {
    "integer": "a whole number, without quotes",
    "number": "a number, without quotes",
    "string": "a string",
    "boolean": "true or false, without quotes",
    "array": "a list",
    "object": "an object",
}
_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "minLength": "with a length of at least {}",
    "maxLength": "with a length of at most {}",
    "minItems": "with a length of at least {}",
    "maxItems": "with a length of at most {}",
    "format": "in the format {}",
    "pattern": "matching {}",
}
_MOST_CHOICES = 20


def diagnose(case: Case) -> Iterator[Diagnosis]:
    yield from _always_rejected(case)
    yield from _wrong_parameters(case)


def keeps_being_wrong(case: Case) -> list[Json]:
    """Only under the file that runs now: an edit since may have mended it."""
    return [
        row
        for row in case.record["invalid"]
        if row["parameter"]
        and (row.get("parameters") is not None or "schema" in row)
        and row["since_change"] >= max(ENOUGH, _WRONG_SHARE * case.calls_since_change(row["action"]))
    ]


def symptom(row: Json) -> tuple[str, ...]:
    return "invalid", row["action"], row["parameter"] if "schema" in row else ""


def _wrong_parameters(case: Case) -> Iterator[Diagnosis]:
    by_action: dict[str, list[Json]] = {}
    for row in keeps_being_wrong(case):
        by_action.setdefault(row["action"], []).append(row)
    for action, rows in by_action.items():
        # The name of a parameter that does not exist is the agent's own text, and stays out of its prompt.
        sentences = list(dict.fromkeys(_instruction(row) for row in rows))
        names = sorted({row["parameter"] if "schema" in row else "which parameters exist" for row in rows})
        counts = "; ".join(f"{row['parameter']} was wrong in {row['since_change']:,}" for row in rows[:10])
        calls = plural(case.calls_since_change(action), "call")
        evidence = f"Of {calls} of {action} under the present config, {counts}. {last_seen(rows[0])}"
        explains = frozenset(map(symptom, rows))
        told = " ".join(case.file["instructions"].split())
        if new := [sentence for sentence in sentences if " ".join(sentence.split()) not in told]:
            title = f"Tell {case.agent} how to call {action} ({listed(names, 3)})"
            advice = "This adds to its instructions what the action expects. Its access stays the same."
            edit = partial(edits.instruct, new)
            yield Diagnosis("wrong-parameter", "config", case.agent, title, evidence, advice, edit, explains)
        else:
            title = f"{case.agent} calls {action} wrongly in spite of its instructions"
            advice = "Its instructions already say what is expected. Look at its program or its model."
            yield Diagnosis("instruction-ignored", "assignment", case.agent, title, evidence, advice, None, explains)


def _instruction(row: Json) -> str:
    if "schema" not in row:
        names = ", ".join(f"`{name}`" for name in row["parameters"])
        return visible(f"{row['action']} takes {f'only these parameters: {names}' if names else 'no parameters'}.")
    need = "is required and must be" if row["required"] else "must be"
    return visible(f"When you call {row['action']}, `{row['parameter']}` {need} {_expected(row['schema'])}.")


def _expected(schema: object) -> str:
    schema = schema if isinstance(schema, dict) else {}
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    if 0 < len(choices) <= _MOST_CHOICES:
        return f"one of {', '.join(json.dumps(choice, ensure_ascii=False) for choice in choices)}"
    types = schema.get("type", [])
    kinds = " or ".join(_TYPES.get(name, name) for name in ([types] if isinstance(types, str) else types))
    parts = [kinds, *(wording.format(schema[key]) for key, wording in _BOUNDS.items() if key in schema)]
    if choices or not kinds or {"array", "object"} & {str(types)}:
        parts.append("exactly as the action's schema describes it")
    return ", ".join(filter(None, parts))


def _always_rejected(case: Case) -> Iterator[Diagnosis]:
    for row in case.record["approvals"]:
        action = row["action"]
        if row["granted"] or row["rejected"] < ENOUGH or action not in case.file["actions"]:
            continue
        # Deny only what was asked about: calls that run without a question go on running.
        asked = {parked["rule"] for parked in case.record["parked"] if parked["action"] == action}
        denied = {rule["when"] for rule in case.rules_on(action, "deny")}
        conditions = {rule["when"] for rule in case.rules_on(action, "ask") if rule["rule"] in asked}
        if "always asks" in asked or None in conditions:
            conditions = {None}
        if not (conditions := conditions - denied):
            continue
        reasons = "; ".join(f"{each['reason']} ({each['count']:,})" for each in row["reasons"])
        tested = action in case.file["tested"]["ask"]
        yield Diagnosis(
            "always-rejected",
            "config",
            case.agent,
            f"Deny {case.agent} the calls of {action} that people always reject",
            f"People rejected {plural(row['rejected'], 'call')} of {action} and granted none. Reasons: {reasons}.",
            "With a deny the agent hears no at once, and nobody is asked."
            + " A policy test under tests/ expects the question, so change both in one commit." * tested,
            None if tested else partial(edits.deny, action, sorted(conditions, key=str)),
        )
