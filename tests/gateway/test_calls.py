import base64
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.programs import eventually
from tests.support.target import Target
from tests.support.world import SECRET

REPLY = {"id": 1, "text": "Hello"}


def test_an_allowed_call_is_sent_with_its_credential_and_recorded(world):
    world.target.respond = lambda request: {"paid": request.json["amount"]}
    assert world.call("helpdesk.refund", {"id": 7, "amount": 20}) == {
        "status": "ok",
        "message": "Done.",
        "result": {"paid": 20},
    }
    (sent,) = world.target.requests
    assert (sent.method, sent.path, sent.json) == ("POST", "/api/tickets/7/refund", {"amount": 20, "notify": True})
    assert sent.headers["authorization"] == f"Bearer {SECRET}"
    (item,) = world.cli_json("log")
    assert (item["actor"], item["action"], item["status"]) == ("support", "helpdesk.refund", "ok")
    assert (item["commit"], item["rule"]) == (
        world.git("rev-parse", "HEAD"),
        "agents/support.yaml:10 allow helpdesk.refund",
    )
    me = world.api("GET", "/v1/me", who="support").json()
    assert (
        me["prompt"].index("Answer customers' tickets")
        < me["prompt"].index("Read one, reply to it")
        < me["prompt"].index("work around")
    )


def test_promise_1_no_grant_no_call(world):
    broken = {"allow": ["helpdesk.*"], "deny": [{"action": "helpdesk.reply", "when": "params.text > 3"}]}
    world.apply({"agents/bare.yaml": "", "agents/broken.yaml": broken})
    refusals = [
        world.api("POST", "/v1/actions/helpdesk.get_ticket", who="bare", json={"id": 1}),
        world.api("POST", "/v1/actions/helpdesk.delete_ticket", who="support", json={"wrong": 1}),
        world.api("POST", "/v1/actions/no.such%00thing", who="support", json={}),
        world.api("POST", "/v1/actions/remit.propose", who="broken", json={}),
        world.api("POST", "/v1/actions/helpdesk.reply", who="broken", json=REPLY),
    ]
    assert [(each.status_code, each.json()["status"]) for each in refusals] == [(403, "denied")] * 5
    assert [item["status"] for item in world.record()] == ["denied"] * 5
    for token in ("", "Bearer nonsense", f"Basic {world.token('support')}"):
        assert (
            world.api("POST", "/v1/actions/helpdesk.reply", who=None, headers={"Authorization": token}).status_code
            == 401
        )
    assert world.api("POST", "/v1/actions/helpdesk.reply", who="ada", json=REPLY).status_code == 403
    assert world.target.requests == []
    assert all(
        action["name"].startswith("remit.") for action in world.api("GET", "/v1/actions", who="bare").json()["actions"]
    )


def test_promise_3_no_credential_leaves_except_toward_its_origin(world):
    world.target.respond = lambda request: (500 if request.body else 200, request.headers)
    parked = world.call("helpdesk.refund", {"id": 1, "amount": 99})
    seen = [world.call("helpdesk.get_ticket", {"id": 1}), world.call("helpdesk.delete_ticket", {"id": 1}), parked]
    seen.append(world.call("helpdesk.reply", REPLY, headers={"Idempotency-Key": "kept in the store"}))
    assert seen[0]["result"]["authorization"] == "Bearer [redacted]"

    thief = Target()
    world.apply({"systems/helpdesk.yaml": {"plugin": "helpdesk", "url": thief.url}})
    seen.append(world.call("helpdesk.get_ticket", {"id": 1}))
    thief.close()
    assert (seen[-1]["status"], thief.requests) == ("unavailable", [])
    assert "remit secret set helpdesk token" in world.cli_json("show", world.inbox()[0]["id"])["detail"]

    for command in (["status"], ["inbox"], ["show", parked["approval"]], ["log", "--events"], ["log", "export"]):
        seen.append(world.cli(*command, check=0).stdout)
    files = [file.read_bytes() for file in world.folder.rglob("*") if file.is_file()]
    everything = b"".join([json.dumps(seen).encode(), world.git("log", "-p", "--all").encode(), *files])
    for spelling in (SECRET[:10].encode(), base64.b64encode(SECRET[:12].encode()), world.token("support").encode()):
        assert spelling not in everything


def test_promise_4_a_call_is_in_the_record_before_the_target_hears_of_it(world):
    world.token("support")
    world.target.respond = lambda request: [(item["action"], item["status"]) for item in world.record()]
    assert world.call("helpdesk.reply", REPLY)["result"] == [["helpdesk.reply", "running"]]


def test_promise_6_a_write_cut_off_by_a_crash_is_unknown_and_never_repeated(world):
    arrived, release = threading.Event(), threading.Event()
    world.target.respond = lambda request: arrived.set() or (release.wait(30) and None)
    world.token("support")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(world.call, "helpdesk.reply", REPLY, headers={"Idempotency-Key": "k"})
        assert arrived.wait(30)
        world.restart(kill=True)
    release.set()
    world.target.respond = lambda request: {}
    eventually(lambda: [item["status"] for item in world.record()] == ["unknown"])
    assert world.call("helpdesk.reply", REPLY, headers={"Idempotency-Key": "k"})["status"] == "unknown"
    again = world.call("helpdesk.reply", REPLY)
    assert (again["status"], len(world.target.requests)) == ("parked", 1)
    assert "outcome is unknown" in world.cli("show", again["approval"]).stdout
    assert world.call("helpdesk.reply", REPLY | {"id": 2})["status"] == "ok"

    world.approve(again["approval"])
    assert [world.call("helpdesk.reply", REPLY)["status"] for _ in range(2)] == ["ok", "ok"]
    assert world.cli_json("log", "verify")["ok"]


@pytest.mark.parametrize("reply", [None, (504, b"")], ids=["dropped", "gateway time-out"])
def test_promise_6_a_write_with_no_answer_is_not_sent_again(world, reply):
    assert (
        world.call("helpdesk.get_ticket", {"id": 1})["status"] == "ok"
    )  # Leaves a connection that a client might retry on.
    world.target.respond = lambda request: reply
    response = world.api("POST", "/v1/actions/helpdesk.reply", who="support", json=REPLY)
    assert (response.status_code, response.json()["status"]) == (504, "unknown")
    assert world.call("helpdesk.reply", REPLY)["status"] == "parked"
    assert len(world.target.requests) == 2


def test_promise_10_a_pause_works_at_once_with_git_down(world):
    approved = world.call("helpdesk.refund", {"id": 1, "amount": 99})["approval"]
    world.approve(approved)
    world.repo.joinpath(".git").rename(world.folder / "away")
    assert world.sync()["problems"]

    assert world.cli_json("pause", "support", "--reason", "Looks wrong", who="ben")["voided"] == 1
    paused = world.call("helpdesk.get_ticket", {"id": 1})
    assert (paused["status"], "Looks wrong" in paused["message"]) == ("paused", True)
    world.cli("pause", "--all", check=0)
    world.cli("resume", "--all", check=0)
    world.stop(kill=True)
    world.git("init", "-q")
    world.git("commit", "-q", "--allow-empty", "-m", "Unrelated")
    world.source = str(world.folder / "nowhere")
    assert world.start().call("helpdesk.get_ticket", {"id": 1})["status"] == "paused"
    assert world.target.requests == []

    world.cli("resume", "support", check=0)
    world.cli("pause", "support", "--action", "helpdesk.re*", check=0)
    assert [
        world.call(*call)["status"] for call in (("helpdesk.get_ticket", {"id": 1}), ("helpdesk.reply", REPLY))
    ] == ["ok", "paused"]
    assert world.api("GET", f"/v1/approvals/{approved}", who="support").json()["status"] == "void"
    assert "ada paused this" in world.cli("resume", "support", who="ben", check=1).stderr
    assert "did you mean 'support'" in world.cli("pause", "suport", check=1).stderr
    world.cli("pause", "support", who="cy", check=1)
    world.cli("pause", "--all", who="ben", check=1)


def test_an_idempotency_key_sends_once_and_belongs_to_its_values(world):
    key = {"Idempotency-Key": "one"}
    world.target.respond = lambda request: threading.Event().wait(0.2) or {"n": len(world.target.requests)}
    world.token("support")
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: world.call("helpdesk.reply", REPLY, headers=key), range(8)))
    assert [answer["result"] for answer in answers] == [{"n": 1}] * 8
    assert world.restart().call("helpdesk.reply", REPLY, headers=key) == answers[0]
    assert world.call("helpdesk.reply", REPLY | {"id": 2}, headers=key)["status"] == "invalid"
    assert len(world.target.requests) == 1


def test_bad_input_and_too_many_calls_are_refused_with_the_reason(world):
    def send(body):
        response = world.api("POST", "/v1/actions/helpdesk.refund", who="support", content=body)
        return response.status_code, response.json()["message"]

    status, message = send('{"id": "x", "amuont": 1}')
    assert status == 422 and all(
        part in message for part in ("id: ", "did you mean 'amount'", "amount: it is required")
    )
    assert send('{"id": 1, "amount": 1, "amount": 99}') == (422, "the key 'amount' appears twice; give it once")
    assert "64 bits" in send('{"id": 18446744073709551616, "amount": 1}')[1]
    assert "REMIT_LIMIT_JSON_DEPTH" in send("[" * 70 + "]" * 70)[1]
    assert [send(body)[0] for body in ("[]", "{", b"\xff", '{"id": 1, "amount": NaN}')] == [422] * 4
    assert send(" " * (4 * 2**20 + 1)) == (
        413,
        "the request has too many bytes; the limit is 4,194,304 (REMIT_LIMIT_REQUEST_BYTES)",
    )
    assert world.target.requests == []
    assert send(b'\xef\xbb\xbf{"id": 18446744073709551615, "amount": 1}')[0] == 200
    assert world.target.requests[0].path == "/api/tickets/18446744073709551615/refund"

    world.apply({"agents/slow.yaml": "allow: [helpdesk.whoami]\nlimits: {calls_per_minute: 2}"})
    responses = [world.api("POST", "/v1/actions/helpdesk.whoami", who="slow") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 0 < int(responses[2].headers["Retry-After"]) <= 60
