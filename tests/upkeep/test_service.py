import asyncio
import contextlib

import httpx
import pygit2
import pytest
from aiohttp import web

from remit.git.mirror import Mirror
from remit.limits import LIMITS
from remit.server.app import runner_for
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


def test_the_drain_has_one_deadline_and_a_call_may_use_all_of_it(monkeypatch):
    """On a clock that the test moves, since aiohttp counts its own time-out twice."""

    async def scenario():
        loop, entered, release = asyncio.get_running_loop(), asyncio.Queue(), asyncio.Event()
        clock = [loop.time()]

        async def slow(request):
            entered.put_nowait(None)
            await (release if request.path == "/late" else asyncio.Event()).wait()
            return web.Response()

        async def pass_time(seconds):
            for _ in range(seconds):
                clock[0] += 1
                for _ in range(10):
                    await asyncio.sleep(0)

        app = web.Application()
        app.router.add_get("/{name}", slow)
        await (runner := runner_for(app)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{runner.addresses[0][1]}", timeout=None) as client:
            late, stuck = (asyncio.create_task(client.get(path)) for path in ("/late", "/stuck"))
            await entered.get(), await entered.get()
            monkeypatch.setattr(loop, "time", lambda: clock[0])
            stopping = asyncio.create_task(runner.cleanup())
            await pass_time(LIMITS.drain_seconds - 2)
            release.set()
            assert (await late).status_code == 200
            await pass_time(8)
            assert stopping.done()
            with pytest.raises(httpx.TransportError):
                await stuck

    asyncio.run(scenario())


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
