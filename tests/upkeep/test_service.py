import contextlib

import httpx
import pygit2
import pytest

from remit.git.mirror import Mirror
from remit.upkeep.service import tidy
from tests.support.programs import eventually
from tests.support.stores import hold_requests, in_background


def test_sigterm_lets_calls_in_flight_end_even_if_their_callers_left(world):
    world.token("support")
    release = hold_requests(world)
    with contextlib.suppress(httpx.TimeoutException):
        world.call("helpdesk.reply", {"id": 1, "text": "Hung up"}, timeout=0.5)
    eventually(lambda: world.target.requests)
    release_other = hold_requests(world)
    waiting = in_background(lambda: world.call("helpdesk.reply", {"id": 2, "text": "Waits"}))
    eventually(lambda: len(world.target.requests) == 2)

    world.process.terminate()
    eventually(lambda: "stopping" in world.log)
    release_other.set()
    assert waiting.result(30)["status"] == "ok"
    with pytest.raises(httpx.TransportError):
        world.call("helpdesk.get_ticket", {"id": 3})
    release.set()
    assert world.process.wait(30) == 0
    assert [item["status"] for item in world.start().record()] == ["ok", "ok"]


def test_a_call_that_outlasts_the_drain_is_unknown(unstarted):
    unstarted.env["REMIT_LIMIT_DRAIN_SECONDS"] = "1"
    world = unstarted.start()
    release = hold_requests(world)
    in_background(lambda: world.call("helpdesk.reply", {"id": 1, "text": "Slow"}))
    eventually(lambda: world.target.requests)
    world.restart()
    release.set()
    assert [item["status"] for item in world.record()] == ["unknown"]


def test_tidying_packs_the_mirror_and_keeps_a_commit_that_left_the_branch(unstarted):
    world = unstarted
    first, active = world.commit(), world.commit({"note": "kept"})
    mirror = Mirror(world.folder / "mirror.git", world.source, "main")
    mirror.keep("active/x", mirror.fetch())
    world.git("reset", "--quiet", "--hard", first)
    world.commit({"note": "later"})
    mirror.fetch()
    repository = mirror.open()
    for number in range(55):  # As many fetches would leave.
        pack = pygit2.PackBuilder(repository)
        pack.add(repository.create_blob(b"%d" % number))
        pack.write(None)
    assert len(list(mirror.path.glob("objects/pack/*.pack"))) >= 55
    tidy(mirror)
    assert len(list(mirror.path.glob("objects/pack/*.pack"))) <= 2
    assert mirror.files(active)["note"] == b"kept"
