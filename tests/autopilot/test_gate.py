"""The gate on automatic merges, and `settled`."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.autopilot.conftest import Pilot
from tests.support.postgres import replica
from tests.support.programs import eventually


def test_a_watchers_keep_on_a_question_leaves_the_gate_shut_and_the_merge_parked(pilot):
    world = pilot.world
    assert pilot.merge()["status"] == "parked", "an agent with no run is not settled"
    question = pilot.question()
    assert pilot.missing() == ["pending", "phase"]
    pilot.watch()
    pilot.finish()
    assert "only a watcher has kept 1" in world.cli("autopilot", "gate", "r1", check=1).stdout
    parked = pilot.merge()
    assert (parked["status"], world.target.requests) == ("parked", [])

    world.cli("autopilot", "review", "r1", "--entry", question, "--option", "keep", who="ben", check=0)
    world.cli("autopilot", "gate", "r1", check=0)
    [wakeup] = pilot.wakeups()
    assert (wakeup["event"], wakeup["payload"]["params"]) == ("remit.settled", {"id": 1})
    assert pilot.merge()["status"] == "ok"
    assert world.inbox() == [], "the parked twin of the call must not be approved as well"
    assert (pilot.missing(), pilot.merge()["status"], len(world.target.requests)) == (["closed"], "parked", 1)


def test_one_clear_run_lets_exactly_one_call_through(pilot):
    pilot.finish()
    pilot.world.restart(kill=True)
    with ThreadPoolExecutor(12) as pool:
        statuses = Counter(answer["status"] for answer in pool.map(pilot.merge, range(1, 13)))
    assert (statuses, len(pilot.world.target.requests)) == ({"ok": 1, "parked": 11}, 1)

    pilot.decide(pilot.question())
    assert pilot.merge(20)["status"] == "parked", "more work under the same name needs a new phase"
    pilot.finish()
    assert [pilot.merge(ticket)["status"] for ticket in (21, 22)] == ["ok", "parked"]


def test_a_call_that_reached_nothing_does_not_use_the_run(pilot):
    pilot.finish()
    pilot.world.target.close()
    assert pilot.merge()["status"] == "failed"
    assert pilot.missing() == []


def test_runs_belong_to_their_agent_and_an_abandoned_one_can_be_closed(pilot):
    world = pilot.world
    pilot.question(answer="PDF", run="old")
    pilot.question(answer="PDF", who="porter")
    pilot.finish()
    assert [pilot.merge(who=who)["status"] for who in ("builder", "porter")] == ["parked", "parked"]
    standing = world.cli_json("autopilot", "gate", "r1", "--agent", "builder")
    assert (standing["clear"], standing["settled"], standing["other_runs"]) == (True, False, ["old"])
    assert [run["run"] for run in world.cli_json("autopilot", "runs", who="ben")] == ["old", "r1"]

    world.cli("autopilot", "close", "old", who="ben", check=2)
    world.cli("autopilot", "close", "old", "--yes", who="ben", check=0)
    assert pilot.decisions()[-1] == ("ben", "close-run")
    assert pilot.points("decision", who="ben") == []
    assert [pilot.merge(who=who)["status"] for who in ("builder", "porter")] == ["ok", "parked"]

    pilot.finish(run="old")
    assert (pilot.missing("old"), len(pilot.points("decision", who="ben"))) == (["pending"], 1)


def test_an_overturn_shuts_the_gate_until_a_new_phase_is_kept(pilot):
    reading = pilot.entry("interpretation", "A week is seven days.")
    pilot.watch()
    phase = pilot.entry("phase", "Construction is done.")
    assert pilot.entry("phase", "Construction is done.") == phase
    pilot.decide(phase)
    assert pilot.missing() == []
    pilot.decide(reading, "overturn")
    assert (pilot.missing(), pilot.merge()["status"]) == (["overturned"], "parked")

    again = pilot.entry("phase", "Construction is done.")
    pilot.decide(again, "overturn")
    assert pilot.missing() == ["overturned", "phase"]
    pilot.finish()
    assert pilot.merge()["status"] == "ok"


def test_decisions_block_while_a_call_is_parked_for_them(pilot):
    def blocking():
        return [point["blocking"] for point in pilot.points("decision")]

    pilot.entry("phase", "Construction is done.")
    assert blocking() == [False]
    approval = pilot.merge()["approval"]
    assert blocking() == [True]
    pilot.world.cli("reject", approval, "--reason", "Not yet.", check=0)
    eventually(lambda: blocking() == [False])


def test_a_later_agent_of_the_same_name_inherits_no_run(pilot):
    pilot.finish()
    config = pilot.world.read("agents/builder.yaml")
    pilot.world.apply({"agents/builder.yaml": None})
    pilot.world.apply({"agents/builder.yaml": config})
    assert pilot.missing() == ["closed"]


def test_replicas_share_one_clear_run(unstarted, postgres):
    unstarted.database_options = ["--database", postgres.new_database()]
    pilot = Pilot(unstarted)
    world = unstarted.start()
    pilot.entry("interpretation", "Text with a NUL\0 is stored.", item="Odd\0", answer="\0")
    pilot.watch()
    pilot.finish()
    world.token("builder")
    other = replica(world, "second").start()
    try:
        with ThreadPoolExecutor(8) as pool:
            calls = [
                pool.submit(each.call, "helpdesk.close_ticket", {"id": 1}, who="builder") for each in [world, other] * 4
            ]
        assert Counter(call.result()["status"] for call in calls) == {"ok": 1, "parked": 7}
    finally:
        other.stop(kill=True)
    assert len(world.target.requests) == 1
