"""The plugin decides whether something is an event, and `wake_on` for whom. No I/O."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from remit.config.agents import WakeEntry, glob
from remit.config.expressions import EvaluationError, Expression
from remit.config.snapshot import Config, System
from remit.jsontext import canonical
from remit.text import visible

_TITLE_CHARACTERS = 300


@dataclass(frozen=True)
class Event:
    name: str
    key: str
    """Equal for two reports of the same event."""
    title: str
    payload: Any


def digest(value: Any) -> str:
    return hashlib.sha256(value if isinstance(value, bytes) else canonical(value)).hexdigest()[:40]


def recognise(
    system: System, name: str, body: Any, headers: Mapping[str, str], default_id: str, problems: list[str]
) -> Event | None:
    """The event, if `body` is one. An expression that does not fit is noted in `problems`, and its default is used."""
    entry, full_name = system.plugin.events[name], f"{system.name}.{name}"
    scope = {"body": body, "headers": headers, "options": system.options}

    def value_of(part: str) -> Any:
        expression: Expression | None = getattr(entry, part)
        try:
            return expression and orjson.loads(orjson.dumps(expression.evaluate(scope), option=orjson.OPT_NON_STR_KEYS))
        except (EvaluationError, TypeError) as error:
            problems.append(_problem(f"`{part}` of {full_name}", error))
            return None

    if entry.when and not _holds(entry.when, scope, f"`when` of {full_name}", problems):
        return None
    given_id, title, payload = value_of("id"), value_of("title"), value_of("select")
    return Event(
        name=full_name,
        key=f"event:{full_name}:{default_id if given_id in (None, '') else digest(given_id)}",
        title=str(title or full_name)[:_TITLE_CHARACTERS],
        payload=body if payload is None else payload,
    )


def listeners(config: Config, event_name: str) -> dict[str, list[WakeEntry]]:
    """Each agent's entries that name the event."""
    return {
        agent: entries
        for agent, file in config.agents.items()
        if (entries := [entry for entry in file.model.wake_on if glob(entry.event).fullmatch(event_name)])
    }


def woken_by(event: Event, listening: Mapping[str, list[WakeEntry]], problems: list[str]) -> list[str]:
    def wakes(agent: str, when: Expression | None) -> bool:
        scope = {"payload": event.payload, "body": event.payload, "event": event.name, "title": event.title}
        return when is None or _holds(when, scope | {"agent": agent}, f"`when` in {agent}'s wake_on", problems)

    return [agent for agent, entries in listening.items() if any(wakes(agent, entry.when) for entry in entries)]


def _holds(when: Expression, scope: Mapping[str, Any], place: str, problems: list[str]) -> bool:
    try:
        return when.holds(scope)
    except EvaluationError as error:
        problems.append(_problem(place, error))
        return False


def _problem(place: str, error: Exception) -> str:
    return f"{place} could not be evaluated: {visible(str(error)[:200])}"
