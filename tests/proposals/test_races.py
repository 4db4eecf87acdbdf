"""Races, refusals and crashes between the store and git."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.postgres import replica
from tests.support.programs import eventually
from tests.support.proposing import BILLING, REVOKED, SUPPORT, Desk

# It runs the script named after the step, once, around the controller's own git commands.
WRAPPER = """#!/bin/sh
step() {{ [ -f "{folder}/$1" ] && mv "{folder}/$1" "{folder}/ran" && . "{folder}/ran"; }}
for word; do case $word in push|fetch) verb=$word; break;; esac; done
step "before-$verb"
{git} "$@"; status=$?
step "after-$verb"
exit $status
"""
KILL = "kill -9 $PPID; exit 1"
KILL_AND_GO_ON = "kill -9 $PPID; sleep 0.5; step() { :; }"
"""The git command outlives the controller, and takes no script that is meant for the next one."""


@pytest.fixture
def desk(unstarted):
    steps = unstarted.folder / "steps"
    steps.mkdir()
    (steps / "git").write_text(WRAPPER.format(folder=steps, git=shutil.which("git")))
    (steps / "git").chmod(0o755)
    unstarted.env["PATH"] = f"{steps}{os.pathsep}{unstarted.env['PATH']}"
    made = Desk(unstarted).start_bare()
    made.steps = steps
    return made


def settled(desk, proposal):
    """Its status, having checked that the store, the branch, the inbox and the record agree on it."""
    status = desk.world.sync()
    assert (status["active"], status["problems"]) == (status["head"], [])
    state = desk.show(proposal)["status"]
    merges = desk.world.git("log", "--merges", "--format=%P", "main", folder=desk.bare).count(proposal["commit"])
    assert merges == (desk.running(SUPPORT) == proposal["config"]) == (state == "accepted")
    assert (proposal["proposal"] in [item["id"] for item in desk.world.inbox()]) == (state == "open")
    assert desk.decisions(proposal) == ([] if state == "open" else [("ada", state)])
    return state


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        return [future.result()["status"] for future in [threads.submit(*call) for call in calls]]


def test_racing_decisions_have_one_winner(desk):
    first = desk.propose()
    assert sorted(at_once((desk.accept, first), (desk.accept, first))) == ["accepted", "refused"]
    assert settled(desk, first) == "accepted"

    second = desk.propose("title: ", "title: Second ")
    answers = at_once((desk.accept, second), (desk.reject, second))
    assert set(answers) == {settled(desk, second), "refused"}

    rivals = [desk.propose("title: ", f"title: {word} ") for word in ("One", "Other")]
    assert sorted(at_once(*((desk.accept, rival) for rival in rivals))) == ["accepted", "stale"]
    assert sorted(settled(desk, rival) for rival in rivals) == ["accepted", "open"]


def test_a_rejection_during_the_push_comes_too_late(desk):
    proposal, arrived, go = desk.propose(), desk.steps / "arrived", desk.steps / "go"
    desk.hook("pre-receive", f"touch {arrived}; for _ in $(seq 600); do [ -f {go} ] && break; sleep 0.05; done")
    with ThreadPoolExecutor() as threads:
        accepting = threads.submit(desk.accept, proposal)
        eventually(arrived.exists)
        assert "being accepted by ada" in desk.reject(proposal)["message"]
        assert desk.world.sync()["problems"] == []
        go.touch()
        assert accepting.result()["status"] == settled(desk, proposal) == "accepted"


def test_two_replicas_accept_once(unstarted, postgres):
    unstarted.database_options = ["--database", postgres.new_database()]
    desk = Desk(unstarted).start_bare()
    other = Desk(replica(unstarted, "second"))
    try:
        other.world.start()
        first = desk.propose()
        unstarted.git("branch", "-D", first["branch"], folder=desk.bare)
        assert other.accept(first)["active"]
        assert settled(desk, first) == "accepted"
        second = desk.propose("title: ", "title: Second ")
        assert sorted(at_once((desk.accept, second), (other.accept, second))) == ["accepted", "refused"]
        assert settled(desk, second) == "accepted"
    finally:
        other.world.stop(kill=True)


def test_a_refused_push_leaves_it_open_and_a_lost_race_is_tried_again(desk):
    proposal = desk.propose()
    hook = desk.hook("pre-receive", "echo Frozen until Monday >&2; exit 1")
    assert "Frozen until Monday" in desk.accept(proposal)["message"]
    assert settled(desk, proposal) == "open"
    hook.unlink()

    desk.world.commit({BILLING: REVOKED})
    (desk.steps / "before-push").write_text(f"git -C {desk.world.repo} push -q origin main")
    assert desk.accept(proposal)["status"] == settled(desk, proposal) == "accepted"
    assert desk.running(BILLING) == REVOKED.encode()


def test_an_outage_loses_neither_a_proposal_nor_an_acceptance(desk):
    away = desk.bare.with_name("away.git")
    config = desk.world.read(SUPPORT) + "# Proposed with git down.\n"
    desk.bare.rename(away)
    proposal = desk.propose(config=config)
    assert desk.accept(proposal)["status"] == "unavailable"
    away.rename(desk.bare)
    assert settled(desk, proposal) == "open"
    eventually(lambda: desk.world.git("branch", "--list", proposal["branch"], folder=desk.bare))
    eventually(lambda: len(desk.world.inbox()) == 1)

    (desk.steps / "before-push").write_text(f"mv {desk.bare} {away}")
    assert "the acceptance is stored" in desk.accept(proposal)["message"]
    away.rename(desk.bare)
    assert settled(desk, proposal) == "accepted"


def crash(desk, step, script, deed):
    (desk.steps / step).write_text(script)
    with pytest.raises(httpx.TransportError):
        deed()
    desk.world.stop(kill=True)


def test_a_kill_at_each_step_of_accepting_ends_in_one_state(desk):
    for number, (step, script, ends) in enumerate(
        [
            ("after-fetch", KILL, "open"),
            ("before-push", KILL, "accepted"),
            ("before-push", KILL_AND_GO_ON, "accepted"),
            ("after-push", KILL, "accepted"),
            ("after-push", f"echo '{KILL}' > {desk.steps}/before-fetch", "accepted"),
            ("after-push", f"echo '{KILL}' > {desk.steps}/after-fetch", "accepted"),
        ]
    ):
        proposal = desk.propose("title: ", f"title: {number} ")
        crash(desk, step, script, lambda proposal=proposal: desk.accept(proposal))
        desk.world.start()
        assert settled(desk, proposal) == ends, (step, script)


def test_an_acceptance_cut_off_by_a_kill_gives_way_to_a_later_change(desk):
    proposal = desk.propose()
    crash(desk, "before-push", KILL, lambda: desk.accept(proposal))
    desk.commit({SUPPORT: desk.world.read(SUPPORT).replace("600", "60")})
    desk.world.start()
    assert settled(desk, proposal) == "open"
    assert desk.accept(proposal)["status"] == "stale"


@pytest.mark.parametrize("step", ["before-push", "after-push"])
def test_a_kill_while_proposing_leaves_a_whole_proposal(desk, step):
    crash(desk, step, KILL, desk.propose)
    desk.world.start()
    [listed] = desk.world.cli_json("proposal", "list")
    eventually(lambda: desk.world.git("branch", "--list", listed["branch"], folder=desk.bare))
    proposal = {"proposal": listed["id"], "commit": listed["commit"]}
    assert desk.accept(proposal)["active"]
