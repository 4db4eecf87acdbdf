"""The watcher, the person, and whose name a decision carries."""

import os
import pty
import select
import subprocess
import sys
import termios

from tests.support import processes
from tests.support.programs import eventually


def test_a_run_of_eleven_entries_asks_a_person_one_question(pilot):
    world = pilot.world
    for number in range(10):
        pilot.entry("interpretation", f"Requirement {number} means working days.")
    phase = pilot.entry("phase", "Construction is done.")
    assert len(pilot.points("decision")) == 1, "routine entries wait for the watcher, not for a person"
    assert len(pilot.wakeups("watcher")) == 1

    kept = pilot.watch()
    assert len(kept) == 10
    [question] = world.cli_json("autopilot", "pending", who="ben")
    assert (question["entry"], question["options"]) == (phase, ["keep", "overturn"])
    point, note = world.inbox(who="ben")
    assert (point["kind"], point["blocking"], note["kind"]) == ("decision", False, "note")
    assert "Tool loans" in note["title"]
    assert "remit autopilot review r1" in note["title"]
    assert world.cli_json("show", note["id"])["detail"].splitlines() == [each["notice"] for each in kept]
    assert "Nobody has answered 1 decision" in world.cli("autopilot", "gate", "r1", check=1).stdout

    world.cli("autopilot", "review", "r1", "--entry", point["id"], "--option", "keep", who="ben", check=0)
    assert pilot.decisions() == [("watcher", "watcher-keep")] * 10 + [("ben", "keep")]
    assert world.cli_json("autopilot", "gate", "r1")["settled"] is True
    assert pilot.points("decision") == []


def test_promise_9_a_decision_carries_the_name_of_whoever_made_it(pilot):
    world = pilot.world
    routine, unusual = pilot.question(), pilot.question("Which other format?", "PDF")

    def as_watcher(entry, option, who="watcher"):
        return world.call("remit.decide", {"entry": entry, "option": option}, who=who)["status"]

    listed = world.call("remit.pending_decisions", who="watcher")["result"]
    assert [(each["entry"], each["routine"], each["options"]) for each in listed] == [
        (routine, True, ["watcher-keep"]),
        (unusual, False, []),
    ]
    assert as_watcher(unusual, "watcher-keep") == "denied"
    assert {as_watcher(entry, option) for entry in (routine, unusual) for option in ("keep", "overturn")} == {"denied"}
    assert as_watcher(routine, "watcher-keep", who="builder") == "denied"
    assert as_watcher("\0", "watcher-keep") == "invalid"
    assert pilot.decide(routine, who="watcher").status_code == 403
    assert pilot.decide(routine, "watcher-keep").status_code == 422
    for who in ("ada", "builder"):
        assert "kind: watcher" in world.cli("autopilot", "watch", "--once", who=who, check=1).stderr
    assert pilot.decisions() == []

    assert [as_watcher(routine, "watcher-keep") for _ in range(2)] == ["ok", "denied"]
    asked = world.cli_json("autopilot", "review", "r1", who="ben")
    assert [(each["status"], each["decided_by"]) for each in asked] == [("watcher-kept", "watcher"), ("pending", None)]
    overturn = ("--entry", routine, "--option", "overturn", "--reason", "Use PDF.")
    assert world.cli_json("autopilot", "review", "r1", *overturn, who="ben")["decided_by"] == "ben"
    assert as_watcher(routine, "watcher-keep") == "denied"

    first, second = (item for item in world.record() if item["kind"] == "decision")
    assert (first["actor"], first["action"], first["by"]) == ("watcher", "watcher-keep", "watcher")
    assert (second["actor"], second["action"], second["by"]) == ("ben", "overturn", "person")
    assert second["replaces"] == {"option": "watcher-keep", "decided_by": "watcher"}
    [wakeup] = pilot.wakeups()
    assert (wakeup["event"], wakeup["payload"]["note"]) == ("remit.overturned", "Use PDF.")
    assert "Tool loans" in wakeup["title"]
    assert pilot.points("note") == []


def test_people_see_and_decide_by_their_role(pilot):
    own, other = pilot.question(answer="PDF"), pilot.question(answer="PDF", who="porter")
    assert [each["entry"] for each in pilot.get("pending", who="ben")] == [own]
    assert [each["options"] for each in pilot.get("pending", who="cy")] == [[], []]
    assert pilot.decide(other).status_code == 404
    assert pilot.decide(own, who="cy").status_code == 403
    assert pilot.decide(own, run="r2").status_code == 422
    assert pilot.get("gate", run="r1", who="ben")["agent"] == "builder"
    assert "--agent" in pilot.world.cli("autopilot", "gate", "r1", check=1).stderr
    assert "did you mean 'r1'" in pilot.world.cli("autopilot", "gate", "r11", check=1).stderr
    pilot.world.cli("autopilot", "close", "r1", "--agent", "builder", "--yes", who="cy", check=1)
    pilot.world.cli("autopilot", "review", "r1", "--option", "keep", check=2)
    assert pilot.decisions() == []


def test_a_waiting_agent_blocks_and_is_woken(pilot):
    quiet = pilot.question(answer="PDF")
    unanswered = pilot.entry("question", "Which colour?", options=["Red", "Blue"])
    phase = pilot.entry("phase", "Inception is done.", waiting=True)
    assert [point["blocking"] for point in pilot.points("decision")] == [True, True, False]
    for entry in (quiet, phase, phase):
        pilot.decide(entry)
    pilot.decide(unanswered, "overturn", reason="Blue")
    woken = {(each["event"], each["payload"]["entry"]) for each in pilot.wakeups()}
    assert woken == {("remit.kept", phase), ("remit.overturned", unanswered)}
    assert len(pilot.decisions()) == 3


def test_without_a_watcher_routine_entries_go_to_a_person(pilot):
    world = pilot.world
    world.apply({"agents/watcher.yaml": world.read("agents/watcher.yaml") + "allow: [remit.log_decision]\n"})
    own = pilot.question(who="watcher")
    assert pilot.watch() == []
    assert world.call("remit.decide", {"entry": own, "option": "watcher-keep"}, who="watcher")["status"] == "denied"
    world.apply({"agents/watcher.yaml": None})
    pilot.question()
    assert [point["agent"] for point in pilot.points("decision")] == ["builder"]


def test_watch_keeps_entries_as_they_come_and_stops_at_a_refusal(pilot):
    world = pilot.world
    log = world.folder / "watch.log"
    login = {"REMIT_URL": world.url, "REMIT_TOKEN": world.token("watcher")}
    watcher = processes.start(["autopilot", "watch"], world.env | login, log)
    try:
        eventually(lambda: log.exists() and "Watching" in log.read_text())
        assert world.record(agent="watcher") == [], "an idle watcher writes nothing"
        pilot.question()
        [note] = eventually(lambda: [each for each in pilot.points("note") if "watcher kept" in each["title"]])
        world.cli("dismiss", note["id"], check=0)
        pilot.question("And the other export?")
        eventually(lambda: any("kept 2 routine" in each["title"] for each in pilot.points("note")))
        world.apply({"agents/watcher.yaml": world.read("agents/watcher.yaml") + "deny: [remit.decide]\n"})
        pilot.question("And the third?")
        assert watcher.wait(30) == 1
    finally:
        watcher.kill()
    assert 'watcher kept "CSV" on Tool loans' in log.read_text()
    assert "is denied by the rule" in log.read_text()


def test_review_takes_one_key_for_each_answer(pilot):
    world = pilot.world
    for number in range(5):
        pilot.question(f"Which format for report {number}?")
    pilot.watch()
    keyboard, terminal = pty.openpty()
    login = {"REMIT_URL": world.url, "REMIT_TOKEN": world.token("ben")}
    command = [sys.executable, "-m", "remit", "autopilot", "review", "r1"]
    screen = bytearray()

    def shows(text, times):
        while select.select([keyboard], [], [], 0.05)[0]:
            screen.extend(os.read(keyboard, 65536))
        return screen.count(text) >= times

    with subprocess.Popen(command, env=world.env | login, stdin=terminal, stdout=terminal, stderr=terminal) as review:
        try:
            for prompts, key in enumerate((b"k", b"2", b"o", b"s", b"q"), 1):
                eventually(lambda prompts=prompts: shows(b"q quit", prompts), 60)
                eventually(lambda: not termios.tcgetattr(terminal)[3] & termios.ICANON)  # Earlier keys are dropped.
                os.write(keyboard, key)
                if key == b"o":
                    eventually(lambda: shows(b"instead?", 1))
                    os.write(keyboard, b"Use both.\n")
            eventually(lambda: shows(b"not clear", 1))
            assert review.wait(30) == 0
        finally:
            review.kill()
    os.close(keyboard)
    os.close(terminal)
    assert [(each["status"], each["note"]) for each in pilot.get("entries", run="r1")] == [
        ("kept", None),
        ("overturned", "Choose: PDF"),
        ("overturned", "Use both."),
        ("watcher-kept", None),
        ("watcher-kept", None),
    ]
    assert all(text in screen for text in (b"Tool loans", b"Recommended", b"Agent chose", b"kept by watcher"))
