"""Mixed load while everything goes wrong, then a count of broken promises. `python -m tools.campaign --help`."""

import contextlib
import gzip
import itertools
import json
import os
import random
import resource
import socket
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click
import httpx

from tests.support.target import Received
from tests.support.world import SECRET, World

AGENTS = 6
BOMB = gzip.compress(b"0" * 40 * 2**20, 1)


class Campaign:
    """Each call has a number of its own, so the target's requests and the record can be matched to it."""

    def __init__(self, world: World, seed: int) -> None:
        self.world, self.random, self.numbers = world, random.Random(seed), itertools.count(1)
        self.stop = threading.Event()
        self.answers: Counter[str] = Counter()
        self.parked: set[str] = set()
        self.approved: dict[str, int] = {}
        self.secrets_seen = 0
        world.target.respond = self.misbehave

    def misbehave(self, request: Received) -> object:
        luck = self.random.random()
        if luck < 0.01:
            time.sleep(1.5)
        elif luck < 0.02:
            request.handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n")
            for byte in SECRET.encode():
                request.handler.wfile.write(bytes([byte]))
                time.sleep(0.06)
        elif luck < 0.022:
            return 200, BOMB, {"Content-Encoding": "gzip"}
        elif luck > 0.04:
            return 500 if luck < 0.08 else 200, request.headers
        return None

    def call(self, action: str, params: dict, key: str = "", patience: float = 30) -> dict:
        """Resend until there is an answer, as clients do."""
        headers = {"Idempotency-Key": key} if key else {}
        while not self.stop.is_set():
            with contextlib.suppress(httpx.HTTPError):
                answer = self.world.call(action, params, who="clerk", headers=headers, timeout=patience)
                self.answers[answer["status"]] += 1
                self.secrets_seen += SECRET[:12] in json.dumps(answer)
                if "approval" in answer:
                    self.parked.add(answer["approval"])
                if answer["status"] != "unavailable":
                    return answer
            patience = 30
            time.sleep(0.03)
        return {}

    def work(self) -> None:
        while not self.stop.wait(0.01):
            number, luck = next(self.numbers), self.random.random()
            patience = 0.002 if self.random.random() < 0.1 else 30  # Some clients hang up at once.
            if luck < 0.3:
                self.call("helpdesk.get_ticket", {"id": number}, patience=patience)
            elif luck < 0.7:
                for _ in range(2):
                    self.call("helpdesk.reply", {"id": number, "text": "Hello"}, f"key-{number}", patience)
            elif approval := self.call("helpdesk.refund", {"id": number, "amount": 99}).get("approval"):
                with contextlib.suppress(httpx.HTTPError):
                    if self.world.api("POST", f"/v1/inbox/{approval}/approve").is_success:
                        self.approved[approval] = number
                for _ in range(2):
                    self.call("helpdesk.refund", {"id": number, "amount": 99}, patience=patience)

    def kill(self) -> None:
        time.sleep(self.random.uniform(0, 0.4))
        self.world.restart(kill=True)

    def fill_the_disk(self) -> None:
        """No file of the controller can be written to, for a while."""
        for size in (0, resource.RLIM_INFINITY):
            resource.prlimit(self.world.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            time.sleep(0.7)

    def hang_the_remote(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as silent:
            self.world.source = f"git://127.0.0.1:{silent.getsockname()[1]}/config.git"
            self.world.restart(kill=True)
            time.sleep(1)
        self.world.source = str(self.world.repo)

    def commit(self) -> None:
        self.world.commit({"roles/spare.yaml": self.random.choice(["title: Spare", "", "alow: []"])})

    def jump_the_clock(self) -> None:
        Path(os.environ["FAKETIME_TIMESTAMP_FILE"]).write_text(f"{self.random.randint(-7200, 7200):+d}\n")

    def broken_promises(self) -> dict[str, int]:
        world = self.world.restart()
        sent = Counter((request.method, int(request.path.split("/")[3])) for request in world.target.requests)
        entries = map(json.loads, world.api("GET", "/v1/log/export").text.splitlines())
        started = {"reading": "GET", "writing": "POST"}
        recorded = Counter(
            (started[each["status"]], each["params"]["id"]) for each in entries if each["status"] in started
        )
        states = {
            approval: world.api("GET", f"/v1/approvals/{approval}", who="clerk").json()["status"]
            for approval in self.parked
        }
        lost = [approval for approval, state in states.items() if state not in ("pending", "approved", "used")]
        lost += [approval for approval in self.approved if states[approval] == "pending"]
        files = [file.read_bytes() for file in world.folder.rglob("*") if file.is_file()]
        return {
            "writes sent twice": sum(count > 1 for (method, _), count in sent.items() if method == "POST"),
            "calls missing from the record": (sent - recorded).total(),
            "calls left without an outcome": len(world.record(status="running")),
            "approvals lost": len(lost),
            "secrets seen": self.secrets_seen + sum(SECRET[:12].encode() in data for data in files),
            "faults in the chain": len(world.api("POST", "/v1/log/verify").json()["problems"]),
        }


def run(folder: Path, kills: int, seed: int, clock: bool = False) -> tuple[dict[str, int], str]:
    """The counts that must all be zero, and what was done."""
    world = World(folder)
    campaign = Campaign(world, seed)
    others: list[Callable[[], None]] = [campaign.fill_the_disk, campaign.hang_the_remote, campaign.commit]
    others += [campaign.jump_the_clock] if clock else []
    world.write({"agents/clerk.yaml": "allow: [helpdesk.*]\nask: [helpdesk.refund]"})
    world.write({"plugins/helpdesk.yaml": "timeout: 1s\n" + world.read("plugins/helpdesk.yaml")})
    world.serve_options, world.env["REMIT_LIMIT_PENDING_APPROVALS"] = ["--interval", "200ms"], "1000000"
    agents = [threading.Thread(target=campaign.work) for _ in range(AGENTS)]
    try:
        world.start().token("clerk")
        for agent in agents:
            agent.start()
        for number, other in zip(range(kills), itertools.cycle([*others, None, None]), strict=False):
            campaign.kill()
            if other and (number < 10 or campaign.random.random() < 0.3):
                other()
        campaign.stop.set()
        for agent in agents:
            agent.join()
        done = f"{kills} kills, {len(world.target.requests):,} requests sent, {len(campaign.approved):,} approvals"
        return campaign.broken_promises(), f"{done}; answers: {dict(campaign.answers.most_common())}"
    finally:
        campaign.stop.set()
        world.close()


@click.command()
@click.option("--kills", default=500, show_default=True)
@click.option("--seed", default=1, show_default=True, help="Picks the faults. Their timing still varies.")
def main(kills: int, seed: int) -> None:
    """Exits 1 if a promise was broken. The clock jumps only if libfaketime is installed."""
    with tempfile.TemporaryDirectory() as folder:
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library:
            (offset := Path(folder, "clock")).write_text("+0\n")
            os.environ.update(LD_PRELOAD=str(library), FAKETIME_TIMESTAMP_FILE=str(offset))
            os.environ.update(FAKETIME_CACHE_DURATION="1", FAKETIME_DONT_FAKE_MONOTONIC="1", NO_FAKE_STAT="1")
        counts, done = run(Path(folder), kills, seed, clock=library is not None)
    click.echo(done if library else f"{done}; no clock jumps")
    for name, count in counts.items():
        click.echo(f"{name}: {count}")
    raise SystemExit(any(counts.values()))


if __name__ == "__main__":
    main()
