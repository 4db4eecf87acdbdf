"""The less travelled ways to break each promise. The plain ones are tested beside the code that keeps it."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.mcp_server import HttpServer, pinned, tool
from tests.support.programs import eventually
from tests.support.proposing import SUPPORT, Desk
from tests.support.world import SECRET

TICKET = "helpdesk.get_ticket", {"id": 1}
REPLY = "helpdesk.reply", {"id": 1, "text": "Hello"}
LARGE_REFUND = "helpdesk.refund", {"id": 1, "amount": 99}

PLANTED_FAULT = """
import remit.targets.http

async def send(self, action, params, prepared):
    raise RuntimeError(self._credential.headers)

remit.targets.http.HttpTarget.send = send
"""


def test_promise_1_a_grant_whose_condition_fails_is_none_and_a_guard_rail_is_no_grant(unstarted):
    small = {"allow": [{"action": "helpdesk.refund", "when": "params.amount < 10"}]}
    rail = {"action": "helpdesk.refund", "when": "params.amount > 500"}
    settings = {"version": 1, "operators": {"ada": "admin", "ben": "member"}, "ask": [rail]}
    unstarted.write({"agents/small.yaml": small, "remit.yaml": settings, "tests/support.yaml": None})
    world = unstarted.start()
    answers = [world.call("helpdesk.refund", {"id": 1, "amount": amount}, who="small") for amount in (50, 999, 5)]
    assert [answer["status"] for answer in answers] == ["denied", "denied", "ok"]
    assert [request.json["amount"] for request in world.target.requests] == [5]


def test_promise_2_a_failed_fetch_or_a_failed_policy_test_leaves_the_last_commit_running(world):
    good = world.git("rev-parse", "HEAD")
    must_not = [{"agent": "support", "action": TICKET[0], "params": TICKET[1], "expect": "deny"}]
    world.commit({"tests/more.yaml": must_not, "agents/new.yaml": ""})
    assert world.sync()["active"] == good
    world.repo.joinpath(".git").rename(world.folder / "away")
    status = world.sync()
    assert (status["active"], world.call(*TICKET)["status"]) == (good, "ok")
    assert any("cannot fetch" in problem for problem in status["problems"])


def test_promise_3_an_echo_is_redacted_whatever_kind_of_body_it_is_in(world):
    for body, content_type in (
        (f"bad key {SECRET}".encode(), "text/plain"),
        (f'{{"cut off": "{SECRET}'.encode(), "application/json"),
        (f"<p>{SECRET}</p>".encode("utf-16-le"), "text/html"),
    ):
        world.target.respond = lambda request, reply=(403, body, {"Content-Type": content_type}): reply
        assert "[redacted]" in world.call(*TICKET)["result"].replace("\0", "")


def test_promise_3_an_error_that_nobody_foresaw_keeps_its_text_to_itself(unstarted):
    """The fault is planted in a controller of its own, since no target can cause it."""
    world = unstarted
    world.commit()
    log = world.folder / "serve.log"
    program = f"{PLANTED_FAULT}\nfrom remit.cli import main\nmain()"
    options = ["--repo", world.repo, "--state", world.state, "--listen", "127.0.0.1:0", *world.database_options]
    with log.open("w") as out:
        world.process = subprocess.Popen([sys.executable, "-c", program, "serve", *options], env=world.env, stderr=out)
    eventually(lambda: " is active" in world.log and "listening on" in world.log, 60)
    world.url = world.log.partition("listening on ")[2].split()[0]
    answer = world.call(*REPLY)
    assert (answer["status"], "RuntimeError" in world.log) == ("unknown", True)
    assert "canary" not in f"{answer}{world.log}{world.record()}"


def test_promise_5_other_values_than_those_shown_are_not_approved_and_a_refusal_spends_it(world):
    approval = world.call(*LARGE_REFUND)["approval"]
    assert world.api("POST", f"/v1/inbox/{approval}/approve", json={"digest": "of other values"}).status_code == 409
    assert world.call(*LARGE_REFUND)["status"] == "parked"
    world.approve(approval)
    world.target.respond = lambda request: (500, {})
    assert [world.call(*LARGE_REFUND)["status"] for _ in range(2)] == ["failed", "parked"]
    assert len(world.target.requests) == 1


def test_promise_6_a_write_that_times_out_is_unknown_and_not_sent_again(unstarted):
    unstarted.write({"plugins/helpdesk.yaml": unstarted.read("plugins/helpdesk.yaml") + "timeout: 500ms\n"})
    world, release = unstarted.start(), threading.Event()
    world.target.respond = lambda request: release.wait(30) and None
    statuses = [world.call(*REPLY)["status"] for _ in range(2)]
    release.set()
    assert statuses == ["unknown", "parked"]
    assert eventually(lambda: len(world.target.requests)) == 1


def test_promise_7_neither_another_hash_nor_a_comparison_with_another_commit_is_accepted(unstarted):
    desk = Desk(unstarted).start()
    base, monday = unstarted.git("rev-parse", "HEAD"), desk.propose()
    assert "is pinned to" in desk.accept(monday, commit=base)["message"]
    tuesday = desk.apply({SUPPORT: unstarted.read(SUPPORT).replace("600", "60")})
    assert [desk.accept(monday, **more)["status"] for more in ({}, {"against": base})] == ["stale", "stale"]
    assert unstarted.sync()["head"] == tuesday


def test_promise_9_approvals_and_pauses_carry_the_name_of_the_person(world):
    world.approve(world.call(*LARGE_REFUND)["approval"], who="ben")
    world.cli("reject", world.call("helpdesk.refund", {"id": 2, "amount": 99})["approval"], "--reason", "No.", check=0)
    world.cli("pause", "support", who="ben", check=0)
    world.cli("resume", "support", check=0)
    wanted = [("ben", "approve"), ("ada", "reject"), ("ben", "pause"), ("ada", "resume")]
    assert [pair for item in world.record() if (pair := (item["actor"], item["action"])) in wanted] == wanted


def test_promise_10_a_pause_of_all_stops_each_and_voids_an_approval_that_comes_back(unstarted):
    server, arrived, release = HttpServer([tool("write")], modern=False), threading.Event(), threading.Event()

    def admits(request):
        """Holds the call, then has lost its session and opens no other, so that the tool is never reached."""
        if b"tools/call" in request.body:
            arrived.set()
            server.session += release.wait(30)
            return True
        return not arrived.is_set()

    server.admits = admits
    system = {"plugin": "kit", "url": server.url}
    unstarted.write({"plugins/kit.yaml": pinned(server.tools), "systems/kit.yaml": system})
    unstarted.write({"agents/bot.yaml": "ask: [kit.write]"})
    world = unstarted.start()
    world.approve(approval := world.call("kit.write", who="bot")["approval"])
    eventually(lambda: server.streams)
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(world.call, "kit.write", who="bot")
        assert arrived.wait(30)
        world.cli("pause", "--all", check=0)
        release.set()
        assert sending.result()["status"] in ("failed", "unavailable")
    server.close()
    assert world.call(*TICKET)["status"] == "paused"
    assert world.api("GET", f"/v1/approvals/{approval}", who="bot").json()["status"] == "void"
    assert (server.calls, world.target.requests) == ([], [])
