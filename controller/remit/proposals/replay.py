"""Deciding recorded calls again under another config."""

from collections.abc import Collection
from typing import Any

import orjson
from sqlalchemy import Connection, func, select

from remit.errors import Invalid
from remit.policy.plan import standing_of
from remit.policy.rules import Policy
from remit.store import record as entries
from remit.store.schema import record
from remit.store.transaction import CALL, STARTED
from remit.text import format_time

_EXAMPLES = 3
_EXAMPLE_BYTES = 1000
_RECORDED = dict.fromkeys(STARTED, "allow") | {"parked": "ask", "denied": "deny"}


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
    affected = {pair for pair in counts if _may_differ(old, new, *pair)}
    changes: dict[tuple[str, str, str, str], dict[str, Any]] = {}
    columns = (record.c[name] for name in ("id", "at_ms", "agent", "action", "status", "params", "detail"))
    query = select(*columns).where(*decided, record.c.action.in_({action for _, action in affected}))
    before = 2**63 - 1
    while affected and (
        page := db.execute(query.where(record.c.id < before).order_by(record.c.id.desc()).limit(2000)).all()
    ):
        before = page[-1].id
        for call, at_ms, agent, action, status, text, detail in page:
            if (agent, action) not in affected:
                continue
            params, settled = orjson.loads(text or "{}"), '"settled":' in detail
            now = _outcome(new, agent, action, params if text else None, settled)
            if now != _RECORDED[status] and now != _outcome(old, agent, action, params if text else None, settled):
                key = agent, action, _RECORDED[status], now
                change = changes.get(key) or changes.setdefault(key, _new_change(*key))
                change["count"] += 1
                if len(change["examples"]) < _EXAMPLES:
                    shown = params if len(text) <= _EXAMPLE_BYTES else f"{len(text):,} bytes of values"
                    change["examples"].append({"call": str(call), "time": format_time(at_ms / 1000), "params": shown})
    return {
        "since": format_time(max(since, 0)),
        "calls": sum(counts.values()),
        "changed": sum(change["count"] for change in changes.values()),
        "changes": sorted(changes.values(), key=lambda change: -change["count"]),
    }


def _new_change(agent: str, action: str, before: str, after: str) -> dict[str, Any]:
    return {"agent": agent, "action": action, "before": before, "after": after, "count": 0, "examples": []}


def _may_differ(old: Policy, new: Policy, agent: str, action: str) -> bool:
    was, now = (policy.access_of(agent).get(action) for policy in (old, new))
    if standing_of(was) != standing_of(now):
        return True
    return bool(was and now and was.action.operation.input_schema != now.action.operation.input_schema)


def _outcome(policy: Policy, agent: str, action: str, params: dict[str, Any] | None, settled: bool) -> str:
    """`params` is None where the record keeps none."""
    access = policy.access_of(agent).get(action)
    if access is None or not access.possible:
        return "deny"
    try:
        return access.decide({} if params is None else access.action.operation.checked(params), settled).effect
    except Invalid:
        return "invalid"
