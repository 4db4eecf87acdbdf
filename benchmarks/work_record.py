"""Times one agent's work record out of many recorded calls: python benchmarks/work_record.py [CALLS [AGENTS]]"""

import asyncio
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable
from functools import partial
from pathlib import Path

from remit.doctor.record import tallies
from remit.server.controller import Options, open_controller
from remit.setup.scaffold import example_files
from remit.store.transaction import READING, Transaction

BATCH = 5_000
ACTIONS = [f"helpdesk.{name}" for name in ("get_ticket", "list_tickets", "reply", "close_ticket", "refund")]


def make_repo(repo: Path) -> None:
    for path, data in example_files().items():
        (repo / path).parent.mkdir(parents=True, exist_ok=True)
        (repo / path).write_bytes(data if isinstance(data, bytes) else data.encode())
    git = ["git", "-C", str(repo), "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Start"]):
        subprocess.run(git + arguments, check=True)


def record_calls(agents: list[str], chance: random.Random, tx: Transaction) -> None:
    commit = tx.controls.active_commit
    for _ in range(BATCH):
        agent, action, luck = chance.choice(agents), chance.choice(ACTIONS), chance.random()
        rule, params = f"agents/{agent}.yaml:8 allow {action}", f'{{"id":{chance.randrange(10**6)}}}'
        if luck < 0.02:
            tx.record_call(agent, action, "invalid", commit, "", params, '{"parameters":["id"],"message":"id: wrong"}')
            continue
        call = tx.record_call(agent, action, READING, commit, rule, params)
        status, detail = ("failed", '{"target_status":500}') if luck < 0.03 else ("ok", "")
        tx.record_call(agent, action, status, commit, rule, "", detail, call, int(chance.lognormvariate(10, 1)))


async def timed(label: str, work: Awaitable[object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    await work
    print(f"{label:34}{time.perf_counter() - wall:7.3f} s, {time.process_time() - cpu:.3f} s of CPU")


async def main(folder: Path, calls: int = 1_000_000, agents: int = 1) -> None:
    make_repo(folder / "repo")
    options = Options(str(folder / "repo"), folder / "state", "main", "127.0.0.1", 0, 3600, None)
    async with open_controller(options) as controller:
        await controller.reconciler.sync()
        names, chance = ["support", *(f"other-{number}" for number in range(1, agents))], random.Random(1)
        for _ in range(calls // BATCH):
            await controller.store.write(partial(record_calls, names, chance))
        await asyncio.sleep(2)
        work_record = partial(controller.work_records.of, "support", 30, controller.reconciler.deployment, series=True)
        print(f"{calls:,} calls by {agents} agent(s)")
        await timed("work record, nothing counted yet", work_record())
        await timed("counting in the background, once", tallies.catch_up(controller.store))
        await timed("work record", work_record())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), *map(int, sys.argv[1:])))
