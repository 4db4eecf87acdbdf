"""Keep a store and a config repository written by this version, for all later ones to open. Run it at each release."""

import json
import tarfile
import tempfile
from pathlib import Path

from remit import __version__
from tests.support import events
from tests.support.world import World

KEPT = Path(__file__).parents[1] / "tests/releases"
AGENT = "owner: ben\nallow: [helpdesk.reply, remit.propose, remit.log_decision]\n"


def use(world: World) -> dict:
    """Leave something of every kind in the store, and return what a later version must still show."""
    world.write({"remit.yaml": world.read("remit.yaml").replace("24h", "5000w"), "agents/clerk.yaml": AGENT})
    world.deposit("helpdesk", "webhook", events.KEY, world.target.url)
    world.start().cli("plugin", "install", "gitea", check=0)
    world.apply()
    world.call("helpdesk.reply", {"id": 1, "text": "Grüße"}, headers={"Idempotency-Key": "kept"})
    world.call("helpdesk.delete_ticket", {"id": 1})
    pending, approved = (world.call("helpdesk.refund", {"id": n, "amount": 60})["approval"] for n in (1, 2))
    world.approve(approved, who="ben")
    world.target.respond = lambda request: None
    world.call("helpdesk.close_ticket", {"id": 1})
    events.deliver(world, events.reply()).raise_for_status()
    world.call("remit.report", {"title": "The helpdesk is slow"})
    world.call("remit.log_decision", {"run": "r", "item": "Backlog", "kind": "phase", "text": "Done."}, who="clerk")
    change = {"agent": "clerk", "config": AGENT + "title: Clerk\n", "title": "Name the clerk"}
    proposal = world.call("remit.propose", change, who="clerk")["result"]
    world.cli("pause", "clerk", check=0)
    world.cli("token", "revoke", world.token("cy"), check=0)
    return {
        "tokens": {name: world.token(name) for name in ("ada", "cy", "support", "clerk")},
        "pending": pending,
        "approved": approved,
        "proposal": proposal,
        "inbox": [item["id"] for item in world.inbox()],
        "record": world.record(),
    }


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        world = World(Path(scratch))
        try:
            (world.folder / "expected.json").write_text(json.dumps(use(world)))
            world.stop()
        finally:
            world.close()
        world.git("bundle", "create", "../repo.bundle", "--branches")
        with tarfile.open(KEPT / f"{__version__}.tar.xz", "w:xz") as kept:
            for name in ("repo.bundle", "age.txt", "expected.json", "state/remit.db", "state/record.key"):
                kept.add(world.folder / name, name, filter=_anonymous)


if __name__ == "__main__":
    main()
