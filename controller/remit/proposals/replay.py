"""Deciding recorded calls again under another config."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import orjson
from sqlalchemy import Connection, Select, case, func, select

from remit.errors import Invalid
from remit.pacing import give_way
from remit.policy.plan import standing_of
from remit.policy.rules import Access, Policy
from remit.store import record as entries
from remit.store.schema import record
from remit.store.transaction import CALL, STARTED
from remit.text import format_time

_PAGE = 1000
_PAGED_CHARACTERS = 4000
"""Longer parameters are read one call at a time, so that a page stays small."""
_FEW_AGENTS = 100
_EXAMPLES = 3
_EXAMPLE_BYTES = 1000
_RECORDED = dict.fromkeys(STARTED, "allow") | {"parked": "ask", "denied": "deny"}

_Pair = tuple[str, str]
"""An agent and an action."""
_BeforeAndAfter = tuple[Access | None, Access | None]


def replay(
    db: Connection, old: Policy, new: Policy, since: float, agents: Collection[str] | None = None
) -> dict[str, Any]:
    """The calls since then that `new` decides otherwise than `old`, and otherwise than they went."""
    # A parked call counts once, not again for each repeat or for the run that was approved.
    first_time = ~record.c.detail.contains('"repeated":') & ~record.c.detail.contains('"approved_by":')
    decided = [entries.since(since), record.c.kind == CALL, record.c.status.in_(_RECORDED), first_time]
    decided += [] if agents is None else [record.c.agent.in_(agents)]
    pairs = (
        select(record.c.agent, record.c.action, func.count()).where(*decided).group_by(record.c.agent, record.c.action)
    )
    counts = {(agent, action): count for agent, action, count in db.execute(pairs)}
    affected = dict(_affected(old, new, counts))
    changes: dict[tuple[str, str, str, str], dict[str, Any]] = {}
    columns = [record.c[name] for name in ("id", "at_ms", "agent", "action", "status")]
    short = case((func.length(record.c.params) <= _PAGED_CHARACTERS, record.c.params))
    query: Select[*tuple[Any, ...]] = select(*columns, short, record.c.detail.contains('"settled":'))
    query = query.where(record.c.action.in_({action for _, action in affected}))
    if len(concerned := {agent for agent, _ in affected}) <= _FEW_AGENTS:
        query = query.where(record.c.agent.in_(concerned))
    query = query.where(*decided).order_by(record.c.id.desc()).limit(_PAGE)
    before = 2**63 - 1
    while affected and (page := db.execute(query.where(record.c.id < before)).all()):
        before = page[-1].id
        give_way()
        for call, at_ms, agent, action, status, text, settled in page:
            if (access := affected.get((agent, action))) is None:
                continue
            if text is None:
                text = db.scalar(select(record.c.params).where(record.c.id == call)) or ""
            params = orjson.loads(text) if text else None
            now = _outcome(access[1], params, settled)
            if now != _RECORDED[status] and now != _outcome(access[0], params, settled):
                key = agent, action, _RECORDED[status], now
                change = changes.get(key) or changes.setdefault(key, _new_change(*key))
                change["count"] += 1
                if len(change["examples"]) < _EXAMPLES:
                    shown = (params or {}) if len(text) <= _EXAMPLE_BYTES else f"{len(text):,} bytes of values"
                    change["examples"].append({"call": str(call), "time": format_time(at_ms / 1000), "params": shown})
    return {
        "since": format_time(max(since, 0)),
        "calls": sum(counts.values()),
        "changed": sum(change["count"] for change in changes.values()),
        "changes": sorted(changes.values(), key=lambda change: -change["count"]),
    }


def _new_change(agent: str, action: str, before: str, after: str) -> dict[str, Any]:
    return {"agent": agent, "action": action, "before": before, "after": after, "count": 0, "examples": []}


def _affected(old: Policy, new: Policy, called: Iterable[_Pair]) -> Iterator[tuple[_Pair, _BeforeAndAfter]]:
    actions_of = defaultdict(set)
    for agent, action in called:
        actions_of[agent].add(action)
    for agent, actions in actions_of.items():
        before, after = old.access_to(agent, actions), new.access_to(agent, actions)
        for action in actions:
            if _may_differ(was := before.get(action), now := after.get(action)):
                yield (agent, action), (was, now)


def _may_differ(was: Access | None, now: Access | None) -> bool:
    if standing_of(was) != standing_of(now):
        return True
    return bool(was and now and was.action.operation.input_schema != now.action.operation.input_schema)


def _outcome(access: Access | None, params: dict[str, Any] | None, settled: bool) -> str:
    """`params` is None where the record keeps none."""
    if access is None or not access.possible:
        return "deny"
    try:
        return access.decide({} if params is None else access.action.operation.checked(params), settled).effect
    except Invalid:
        return "invalid"
