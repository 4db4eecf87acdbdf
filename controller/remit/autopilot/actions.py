"""The handlers of the autopilot's `remit.*` actions."""

import asyncio
from typing import Any

from remit.autopilot import drafts, log, watching
from remit.gateway.call import Call, OwnAction
from remit.store.store import Store


def own_actions(store: Store) -> dict[str, OwnAction]:
    async def enter(call: Call, drafted: list[drafts.Draft]) -> list[dict[str, Any]]:
        config, run = call.deployment.config, call.params["run"]
        return await store.write(lambda tx: log.enter(tx, config, call.agent, run, drafted))

    async def log_decision(call: Call) -> dict[str, Any]:
        return (await enter(call, [await asyncio.to_thread(drafts.from_fields, call.params)]))[0]

    async def submit_questions(call: Call) -> dict[str, Any]:
        drafted = await asyncio.to_thread(drafts.from_markdown, call.params["item"], call.params["markdown"])
        standings = zip(drafted, await enter(call, drafted), strict=True)
        return {"entries": [{"question": draft.text, **standing} for draft, standing in standings]}

    async def pending_decisions(call: Call) -> list[dict[str, Any]]:
        return await store.read(lambda db: watching.list_pending(db, call.agent))

    async def decide(call: Call) -> dict[str, Any]:
        config, entry, option = call.deployment.config, call.params["entry"], call.params["option"]
        return await store.write(lambda tx: watching.decide(tx, config, call.agent, entry, option))

    return {
        "remit.log_decision": OwnAction(log_decision),
        "remit.submit_questions": OwnAction(submit_questions),
        "remit.pending_decisions": OwnAction(pending_decisions),
        "remit.decide": OwnAction(decide),
    }
