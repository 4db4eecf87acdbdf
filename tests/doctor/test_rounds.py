"""When the Doctor runs, for whom, and what it leaves unsaid."""

import time

from tests.doctor.clinic import TEXT, decide, doctor_file, misspell, reject_call, review, work_record
from tests.support.programs import eventually


def titles(items):
    return [item["title"] for item in items]


def test_a_doctor_with_a_schedule_reviews_by_itself_and_holds_no_token_afterwards(unstarted):
    unstarted.write(doctor_file(unstarted))
    world = unstarted.start()
    misspell(world, 5)
    world.apply(doctor_file(world, 'schedule: "* * * * * *"'))
    eventually(lambda: work_record(world, "doctor")["wakeups"]["done"] >= 2)
    world.apply(doctor_file(world))
    assert titles(world.inbox(who="ben")) == ["Tell support how to call helpdesk.get_ticket (id)"]

    def revoked_as_many_as_made():
        made, revoked = (
            world.record(agent="doctor", events=True, action=f"token.{deed}") for deed in ("create", "revoke")
        )
        return len(made) == len(revoked) >= 2

    eventually(revoked_as_many_as_made)


def test_only_those_who_decide_for_all_can_have_the_controller_run_it(unstarted):
    unstarted.write(doctor_file(unstarted))
    world = unstarted.start()
    assert "nothing new" in world.cli("doctor", "run", check=0).stdout
    [token] = [token for token in world.api("GET", "/v1/tokens").json() if token["name"] == "doctor"]
    assert (token["issuer"], token["status"]) == ("ada", "revoked")
    assert {item["action"] for item in world.record(agent="doctor")} >= {"remit.list_agents", "remit.work_record"}
    for who, said in (("ben", "your role is member"), ("cy", "your role is auditor"), ("support", "kind: doctor")):
        assert said in world.cli("doctor", "run", who=who, check=1).stderr

    world.apply({"agents/second.yaml": "kind: doctor\n"})
    assert "doctor, second" in world.cli("doctor", "run", check=1).stderr
    assert "needs it under `allow`" in world.cli("doctor", "run", "--agent", "second", check=1).stderr
    world.cli("pause", "doctor", check=0)
    assert "paused" in world.cli("doctor", "run", "--agent", "doctor", check=1).stderr


def test_proposals_come_one_at_a_time_and_a_rejected_one_stays_away(unstarted):
    windows = "\ufeff" + unstarted.read("agents/support.yaml").replace("\n", "\r\n")
    unstarted.write(doctor_file(unstarted) | {"agents/support.yaml": None, "agents/support.yml": windows})
    world = unstarted.start()
    for number in range(5):
        world.call("helpdesk.reply", {"id": number, "text": TEXT, "obey me": 1})
        world.call("helpdesk.list_tickets", {"status": "new"})
        reject_call(world, world.call("helpdesk.refund", {"id": number, "amount": 99}), "No.")

    done = review(world)
    denial, listing = done["raised"]
    assert (denial["kind"], listing["kind"], done["known"][0]["status"]) == ("finding", "proposal", "queued")
    assert "A policy test" in world.api("GET", f"/v1/inbox/{denial['id']}").json()["detail"]
    assert 'must be one of "open", "closed"' in world.cli_json("proposal", "show", listing["id"])["diff"]

    decide(world, listing, "reject", reason="It will learn.")
    [replying] = review(world)["raised"]
    assert review(world)["raised"] == []
    decide(world, replying, "accept", commit=replying["commit"])
    added = "  helpdesk.reply takes only these parameters: `id`, `text`.\r\nroles:"
    assert (world.repo / "agents/support.yml").read_bytes().decode() == windows.replace("roles:", added)
    assert review(world)["raised"] == []

    for number in range(5):
        world.call("helpdesk.reply", {"id": number, "text": TEXT, "obey me": 1})
    assert titles(review(world)["raised"]) == ["support calls helpdesk.reply wrongly in spite of its instructions"]


def test_a_grant_goes_only_after_enough_time_and_enough_work_and_a_rejection_keeps_it(unstarted):
    unstarted.write(doctor_file(unstarted, "review: {unused_calls: 3}"))
    world = unstarted.start()
    for number in range(3):
        world.call("helpdesk.reply", {"id": number, "text": TEXT})
    assert review(world)["raised"] == []
    settings = world.read("agents/doctor.yaml")
    world.apply({"agents/doctor.yaml": settings.replace("unused_calls: 3", "unused_after: 1ms")})
    assert review(world)["raised"] == []

    world.apply({"agents/doctor.yaml": settings.replace("unused_calls: 3", "unused_calls: 3, unused_after: 1ms")})
    [first] = review(world)["raised"]
    # Policy tests expect `refund` and `get_ticket`, whose role also gives `list_tickets`.
    assert "has not tried helpdesk.close_ticket. " in first["evidence"]
    decide(world, first, "reject")
    assert review(world)["raised"] == []

    world.apply(
        {"agents/support.yaml": world.read("agents/support.yaml").replace("allow:", "allow:\n  - helpdesk.whoami")}
    )
    assert review(world)["raised"] == []
    for number in range(3):
        world.call("helpdesk.reply", {"id": number, "text": TEXT})
    [second] = review(world)["raised"]
    assert "has not tried helpdesk.whoami. " in second["evidence"]


def test_a_system_is_reported_while_it_fails_and_again_when_it_fails_anew(unstarted):
    unstarted.write(doctor_file(unstarted))
    world = unstarted.start()

    def reviewed_after(*statuses):
        for number, status in enumerate(statuses):
            world.target.respond = lambda request, status=status: (status, {})
            world.call("helpdesk.get_ticket", {"id": number})
            time.sleep(0.03)
        return review(world)["raised"]

    assert reviewed_after(*[401] * 6, 200, 401) == []
    [report] = reviewed_after(*[401] * 4)
    decide(world, report, "dismiss")
    assert reviewed_after(401) == []
    assert titles(reviewed_after(200, *[401] * 5)) == [report["title"]] == ["helpdesk refuses its credential"]
    assert titles(reviewed_after(200, *[503] * 5)) == ["helpdesk fails for everybody"]
