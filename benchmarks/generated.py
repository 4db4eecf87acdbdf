"""Large configs and records, from a seed."""

import asyncio
import json
import random
from functools import partial
from pathlib import Path

from remit.store.opening import open_store
from remit.store.transaction import READING, WRITING, Transaction

WORDS = "answer ticket customer refund order invoice check before after always never polite brief escalate".split()  # noqa: SIM905


def wide_plugin(actions: int) -> dict[str, object]:
    """A plugin and its system, `wide`, with actions `get_N` and `set_N`."""
    params = {"id": {"type": "integer"}, "amount": {"type": "number", "default": 0}}
    listed = {
        f"{verb}_{number}": {"description": f"{verb} thing {number}.", "method": method, "params": params}
        | {"path": f"/tickets/{{id}}/{number}"}
        for number in range(actions // 2)
        for verb, method in (("get", "GET"), ("set", "POST"))
    }
    system = {"plugin": "wide", "url": "https://wide.example.com"}
    return {"plugins/wide.yaml": {"actions": listed}, "systems/wide.yaml": system}


def agents(count: int, seed: int = 1, actions: int = 200) -> dict[str, str]:
    """Files of about 40 lines, each with rules of its own on `wide`."""
    luck = random.Random(seed)
    files = {}
    for number in range(count):
        lines = [f"title: Agent {number}", "owner: ben", "roles: [ticket-reader]", "instructions: |"]
        lines += [f"  {' '.join(luck.choices(WORDS, k=12))}." for _ in range(10)]
        picked = luck.sample(range(actions // 2), 18)
        lines += ["allow:", "  - helpdesk.refund", f"  - wide.get_{luck.randint(1, 9)}*"]
        lines += [f"  - wide.{luck.choice(['get', 'set'])}_{each}" for each in picked[:14]]
        lines += ["ask:", "  - action: helpdesk.refund", f"    when: params.amount > {luck.randint(1, 50) * 10}"]
        lines += [f"  - wide.set_{each}" for each in picked[14:16]]
        lines += ["deny:", *(f"  - wide.set_{each}" for each in picked[16:])]
        files[f"agents/agent-{number}.yaml"] = "\n".join(lines) + "\n"
    return files


def fill_record(state: Path, calls: int, names: list[str], commit: str, seed: int = 1) -> None:
    """Append calls as the gateway would have recorded them, far faster than it could make them."""
    luck = random.Random(seed)

    def batch(count: int, tx: Transaction) -> None:
        for _ in range(count):
            agent, params = luck.choice(names), {"id": luck.randint(1, 10**6)}
            action, started = ("helpdesk.get_ticket", READING) if luck.random() < 0.7 else ("helpdesk.refund", WRITING)
            if started == WRITING:
                params |= {"amount": luck.randint(1, 10), "notify": True}
            common = commit, f"agents/{agent}.yaml:16 allow {action}"
            first = tx.record_call(agent, action, started, *common, json.dumps(params, separators=(",", ":")))
            tx.record_call(agent, action, "ok", *common, "", "", first, luck.randint(500, 90_000))

    async def fill() -> None:
        async with open_store(state, controller=True) as store:
            for done in range(0, calls, 10_000):
                await store.write(partial(batch, min(10_000, calls - done)))

    asyncio.run(fill())
