import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.programs import eventually, free_port
from tests.support.world import SECRET

LARGE = {"id": 1, "amount": 80}


def status_of(world, approval, who="support", **query):
    return world.api("GET", f"/v1/approvals/{approval}", who=who, params=query).json()["status"]


def test_promise_5_an_approval_covers_the_values_shown_once(world):
    world.apply({"agents/twin.yaml": "ask: [helpdesk.refund]"})
    approval = world.call("helpdesk.refund", LARGE)["approval"]
    assert world.call("helpdesk.refund", {"notify": True, "amount": 80, "id": 1})["approval"] == approval
    assert '"amount": 80' in world.cli("approve", approval[:5], "--yes", who="ben", check=0).stdout

    others = [world.call("helpdesk.refund", LARGE | {"amount": 800}), world.call("helpdesk.refund", LARGE, who="twin")]
    assert all(other["status"] == "parked" and other["approval"] != approval for other in others)
    assert world.call("remit.run_approved", {"approval": approval}, who="twin")["status"] == "invalid"
    assert world.target.requests == []

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: world.call("helpdesk.refund", LARGE), range(20)))
    assert sorted(answer["status"] for answer in answers) == ["ok"] + ["parked"] * 19
    assert [request.json for request in world.target.requests] == [{"amount": 80, "notify": True}]
    (again,) = {answer["approval"] for answer in answers if answer["status"] == "parked"}
    assert (again != approval, status_of(world, approval)) == (True, "used")
    assert "identical call already ran" in world.cli("show", again).stdout
    assert [item["approved_by"] for item in world.record(status="ok")] == ["ben"]


def test_an_approval_survives_a_crash_and_runs_by_its_name(world):
    approval = world.call("helpdesk.refund", LARGE)["approval"]
    assert world.call("remit.run_approved", {"approval": approval})["approval"] == approval
    world.restart(kill=True)
    assert world.call("remit.wait_for_approval", {"approval": approval, "seconds": 0})["result"]["status"] == "pending"
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(status_of, world, approval, wait=50)
        world.approve(approval)
        assert waiting.result(20) == "approved"
    world.apply({"agents/support.yaml": "allow: [helpdesk.refund]", "tests/support.yaml": None})
    assert [world.call("remit.run_approved", {"approval": approval})["status"] for _ in range(2)] == ["ok", "parked"]
    assert len(world.target.requests) == 1


def test_a_rejection_stands_until_it_expires_and_is_not_an_expiry(world):
    first, second = (world.call("helpdesk.refund", LARGE | {"id": number})["approval"] for number in (1, 2))
    world.cli("reject", first, "--reason", "Not paid.", check=0)
    answer = world.call("helpdesk.refund", LARGE)
    assert (answer["status"], "Not paid." in answer["message"]) == ("rejected", True)
    assert "is rejected" in world.cli("approve", first, "--yes", check=1).stderr

    world.apply({"remit.yaml": world.read("remit.yaml").replace("24h", "1s")})
    world.cli("reject", second, "--reason", "No.", check=0)
    third = world.call("helpdesk.refund", LARGE | {"id": 3})["approval"]
    eventually(lambda: status_of(world, third) == "expired")
    assert "is expired" in world.cli("approve", third, "--yes", check=1).stderr
    assert world.call("helpdesk.refund", LARGE | {"id": 2})["status"] == "parked"
    assert world.target.requests == []


def test_policy_and_the_definition_are_checked_again_when_it_runs(world):
    approval, support = world.call("helpdesk.refund", LARGE)["approval"], world.read("agents/support.yaml")
    world.approve(approval)
    world.apply({"agents/support.yaml": support + "deny: [helpdesk.refund]\n"})
    assert world.call("remit.run_approved", {"approval": approval})["status"] == "denied"
    world.apply(
        {
            "agents/support.yaml": support,
            "plugins/helpdesk.yaml": world.read("plugins/helpdesk.yaml").replace("/refund", "/payout"),
        }
    )
    assert status_of(world, approval) == "void"
    assert world.call("remit.run_approved", {"approval": approval})["status"] == "parked"
    assert world.target.requests == []


def test_an_approval_is_spent_unless_nothing_reached_the_target(world):
    world.target.respond = lambda request: (500, {})
    world.approve(spent := world.call("helpdesk.refund", LARGE)["approval"])
    assert (world.call("helpdesk.refund", LARGE)["status"], status_of(world, spent)) == ("failed", "used")

    away = f"http://127.0.0.1:{free_port()}"
    world.apply({"systems/helpdesk.yaml": {"plugin": "helpdesk", "url": away}})
    world.approve(kept := world.call("helpdesk.refund", LARGE)["approval"])
    assert (world.call("helpdesk.refund", LARGE)["status"], status_of(world, kept)) == ("unavailable", "approved")
    world.deposit("helpdesk", "token", SECRET, away)
    world.apply()
    assert (world.call("helpdesk.refund", LARGE)["status"], status_of(world, kept)) == ("failed", "approved")


def test_values_are_shown_whole_with_nothing_hidden(world):
    world.apply({"agents/asks.yaml": "ask: [helpdesk.reply]"})
    text = "a\u200b\u202e\x1b[2K\x9b\U000e0041" + "x" * 5000 + "END"
    approval = world.call("helpdesk.reply", {"id": 1, "text": text}, who="asks")["approval"]
    world.call("helpdesk.reply", {"id": 1, "text": text[:9]}, who="asks")
    assert "\\u200b\\u202e\\u001b[2K" in world.cli("inbox").stdout
    assert json.loads(world.cli("show", approval, "--json").stdout)["params"]["text"] == text
    for command in (["show", approval], ["approve", approval], ["approve", approval, "--yes"]):
        shown = world.cli(*command).stdout
        assert "a\\u200b\\u202e\\u001b[2K\\u009b\\U000e0041" + "x" * 5000 + "END" in shown
        assert shown.replace("\n", "").isprintable()


def test_only_those_responsible_see_and_decide(world):
    world.apply({"agents/other.yaml": "owner: ada\nask: [helpdesk.refund]"})
    theirs, mine = (world.call("helpdesk.refund", LARGE, who=agent)["approval"] for agent in ("other", "support"))
    assert [(item["id"], item["kind"], item["blocking"]) for item in world.inbox(who="cy")] == [
        (theirs, "approval", True),
        (mine, "approval", True),
    ]
    assert [item["id"] for item in world.inbox(who="ben")] == [mine]
    assert {item["agent"] for item in world.record(who="ben")} == {"support"}
    refusals = [(theirs, "ben"), (mine, "cy"), (mine, "support")]
    assert [world.api("POST", f"/v1/inbox/{item}/approve", who=who).status_code for item, who in refusals] == [
        404,
        403,
        403,
    ]
    assert world.api("POST", f"/v1/inbox/{mine}/approve", json={"digest": "of other values"}).status_code == 409
    assert "--yes" in world.cli("approve", mine, check=2).stderr
    assert "an agent is waiting" in world.cli("dismiss", mine, check=1).stderr
    assert status_of(world, mine) == "pending"


def test_an_agent_cannot_bury_people_in_questions(unstarted):
    unstarted.env["REMIT_LIMIT_PENDING_APPROVALS"] = "2"
    world = unstarted.start()
    answers = [world.call("helpdesk.refund", LARGE | {"id": number}) for number in range(3)]
    assert [answer["status"] for answer in answers] == ["parked", "parked", "limited"]
    assert "the limit is 2" in answers[2]["message"]


def test_naming_a_spent_approval_asks_one_new_question_and_cannot_undo_its_rejection(world):
    world.approve(spent := world.call("helpdesk.refund", LARGE)["approval"])
    first, *later = (world.call("remit.run_approved", {"approval": spent}) for _ in range(3))
    (question,) = {answer["approval"] for answer in later}
    world.cli("reject", question, "--reason", "Once is enough.", check=0)
    assert (first["status"], world.call("remit.run_approved", {"approval": spent})["status"]) == ("ok", "rejected")


def test_an_approval_from_before_an_unknown_outcome_does_not_send_the_write_again(world):
    world.approve(earlier := world.call("helpdesk.refund", LARGE)["approval"])
    world.apply({"agents/support.yaml": "allow: [helpdesk.refund]", "tests/support.yaml": None})
    world.target.respond = lambda request: None
    lost, resent = (world.call("helpdesk.refund", LARGE) for _ in range(2))
    assert (lost["status"], resent["status"], len(world.target.requests)) == ("unknown", "parked", 1)
    assert world.call("remit.run_approved", {"approval": earlier})["approval"] == resent["approval"] != earlier
    world.approve(resent["approval"])
    world.target.respond = lambda request: {}
    assert world.call("helpdesk.refund", LARGE)["status"] == "ok"
