"""Several controllers on one database."""

import collections
import contextlib
import json
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from os import kill

from tests.support import processes
from tests.support.postgres import Postgres, replica, sql
from tests.support.programs import eventually
from tests.support.stores import hold_requests, in_background, is_ready, load, store_options

REFUND = {"id": 1, "amount": 80}
REPLY = {"id": 1, "text": "Hello"}


def statuses(world, action):
    return [item["status"] for item in world.record(action=action)]


def test_promise_5_an_approval_is_spent_once_and_controls_bind_every_replica(cluster):
    one, two = cluster.start(), cluster.add()
    for number in range(5):
        values = REFUND | {"id": number}
        two.approve(one.call("helpdesk.refund", values)["approval"])
        with ThreadPoolExecutor(6) as pool:
            answers = pool.map(lambda world, values=values: world.call("helpdesk.refund", values), [one, two] * 3)
        assert sorted(answer["status"] for answer in answers) == ["ok"] + ["parked"] * 5
    assert len(one.target.requests) == 5

    one.cli("pause", "support", check=0)
    assert two.call("helpdesk.reply", REPLY)["status"] == "paused"
    one.cli("resume", "support", check=0)
    assert two.call("helpdesk.reply", REPLY)["status"] == "ok"
    one.cli("token", "revoke", one.token("support"), *store_options(one), who=None, check=0)
    assert two.call("helpdesk.reply", REPLY)["status"] == "unauthenticated"
    assert two.cli_json("log", "verify")["ok"]
    assert sql(cluster.url, "SELECT count(*) FROM lanes WHERE owner <> ''") == [(2,)]  # The command gave its lane back.


def test_replicas_move_to_a_commit_together_and_never_back(cluster):
    one, two = cluster.start(), cluster.add()
    first = one.git("rev-parse", "HEAD")
    second = one.apply({"agents/support.yaml": "owner: ben\nallow: [helpdesk.get_ticket]\n"})
    assert two.call("helpdesk.reply", REPLY)["status"] == "denied"

    third = one.apply({"agents/support.yaml": "owner: ben\nallow: [helpdesk.whoami]\n"})
    eventually(lambda: two.api("GET", "/v1/status").json()["active"] == third)  # With no call, and no poll of git.

    one.git("reset", "--quiet", "--hard", first)
    late = cluster.add()
    for world in (two, late):
        status = world.sync()
        assert (status["active"], status["held"]) == (third, True)
        assert world.call("helpdesk.reply", REPLY)["status"] == "denied"
    assert [item["commit"] for item in one.record(events=True, action="activate")] == [first, second, third]


def test_follow_and_export_miss_nothing_across_lanes(cluster):
    one, two = cluster.start(), cluster.add()
    # Entries of the second lane get their ids, and are then committed after later ones of the first.
    slow = """CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.7); RETURN NEW; END';
        CREATE TRIGGER slow AFTER INSERT ON record FOR EACH ROW WHEN (NEW.status = 'denied') EXECUTE FUNCTION slow()"""
    sql(cluster.url, slow)
    output = one.folder / "follow.txt"
    one.call("helpdesk.get_ticket", {"id": 0})
    login = {"REMIT_URL": one.url, "REMIT_TOKEN": one.token("ada")}
    follower = processes.start(["log", "--follow", "--json"], one.env | login, output)
    try:
        eventually(lambda: output.exists() and output.read_text())
        with load(lambda number: one.call("helpdesk.get_ticket", {"id": number}), 1):
            for number in range(2):
                assert two.call("helpdesk.delete_ticket", {"id": number})["status"] == "denied"
        expected = sorted(item["entry"] for item in one.record())
        eventually(lambda: output.read_text().count("\n") >= len(expected))
    finally:
        follower.kill()
    followed = [json.loads(line)["entry"] for line in output.read_text().splitlines()]
    assert sorted(followed) == expected != followed
    assert len(two.cli_json("log", "export")) == two.cli_json("log", "verify")["entries"]


def test_promise_6_a_dead_replicas_calls_become_unknown_and_a_live_ones_never(cluster):
    one = cluster.start(replica_grace_seconds=2)
    frozen, doomed = cluster.add(), cluster.add()
    release = hold_requests(one)
    surviving = in_background(lambda: frozen.call("helpdesk.reply", REPLY | {"id": 2}))
    eventually(lambda: one.target.requests)
    in_background(lambda: doomed.call("helpdesk.reply", REPLY))
    eventually(lambda: len(one.target.requests) == 2)
    kill(frozen.process.pid, signal.SIGSTOP)
    doomed.stop(kill=True)
    writers = "FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'remit %'"
    eventually(lambda: sql(cluster.url, f"SELECT count(*) {writers}") == [(2,)])

    resent = one.call("helpdesk.reply", REPLY)
    assert resent["status"] == "parked" and "unknown" in resent["message"]
    eventually(lambda: "unknown" in statuses(one, "helpdesk.reply"))
    one.restart(kill=True)
    kill(frozen.process.pid, signal.SIGCONT)
    release.set()
    assert surviving.result(60)["status"] == "ok"
    eventually(lambda: sorted(statuses(one, "helpdesk.reply")) == ["ok", "parked", "unknown"])
    assert len(one.target.requests) == 2


def test_a_restarted_replica_recovers_its_own_calls_at_once_and_a_copy_of_its_folder_does_not(cluster):
    one, relay = cluster.start(replica_grace_seconds=600), cluster.relay()
    two = cluster.add(relay)
    release = hold_requests(one)
    in_background(lambda: two.call("helpdesk.reply", REPLY))
    eventually(lambda: one.target.requests)
    relay.cut()
    twin = replica(one, "twin")
    shutil.copytree(two.state, twin.state)
    twin.start().stop()
    assert statuses(one, "helpdesk.reply") == ["running"]

    relay.mend()
    two.restart(kill=True)
    eventually(lambda: statuses(one, "helpdesk.reply") == ["unknown"])
    release.set()


def test_a_replica_that_was_given_up_comes_back_without_a_second_outcome(cluster):
    one, relay = cluster.start(replica_grace_seconds=1), cluster.relay()
    two = cluster.add(relay)
    release = hold_requests(one)
    call = in_background(lambda: two.call("helpdesk.reply", REPLY))
    eventually(lambda: one.target.requests)
    relay.cut()
    eventually(lambda: statuses(one, "helpdesk.reply") == ["unknown"])
    release.set()
    assert call.result(60)["status"] == "ok"
    relay.mend()
    [late] = eventually(lambda: one.record(events=True, action="late_outcome"))
    [item] = one.record(action="helpdesk.reply")
    assert (late["status"], late["call"], item["status"]) == ("ok", item["id"], "unknown")
    assert two.call("helpdesk.get_ticket", {"id": 1})["status"] == "ok"
    assert one.cli_json("log", "verify")["ok"]


def test_three_replicas_under_load_survive_a_kill_and_a_database_crash(cluster):
    with contextlib.closing(Postgres()) as server:
        cluster.use(server.new_database())
        replicas = [cluster.start(replica_grace_seconds=5), cluster.add(), cluster.add()]
        one, target = replicas[0], replicas[0].target
        target.respond = lambda request: time.sleep(0.02) or {"ok": True}
        approved, pick = set(), random.Random(8).choice

        def step(number):
            pick(replicas).call("helpdesk.reply", {"id": number, "text": "Hello"})
            values = {"id": number, "amount": 80}
            if approval := pick(replicas).call("helpdesk.refund", values).get("approval"):
                approved.add(number)
                pick(replicas).api("POST", f"/v1/inbox/{approval}/approve")
                for future in [in_background(lambda w=w: w.call("helpdesk.refund", values)) for w in replicas]:
                    future.result()

        def progress():
            goal = len(target.requests) + 40
            eventually(lambda: len(target.requests) > goal, 60)

        with load(step, 6):
            progress()
            replicas[2].stop(kill=True)
            progress()
            server.crash()
            for world in replicas[:2]:
                assert world.call("helpdesk.reply", {"id": 0, "text": "Lost"})["status"] == "unavailable"
                assert not is_ready(world)
            server.start()
            progress()
        eventually(lambda: all(map(is_ready, replicas[:2])) and not one.record(status="running"), 60)

        sent = collections.Counter(request.path for request in target.requests)
        assert set(sent.values()) == {1} and "/api/tickets/0/replies" not in sent
        assert {int(path.split("/")[3]) for path in sent if path.endswith("refund")} <= approved
        entries = one.cli_json("log", "export")
        started = {entry["id"]: entry for entry in entries if entry["status"] == "writing"}
        outcomes = [entry for entry in entries if entry["parent"]]
        assert sorted(entry["parent"] for entry in outcomes) == sorted(started)
        ends = {"helpdesk.reply": "replies", "helpdesk.refund": "refund"}
        by_status = collections.defaultdict(set)
        for entry in outcomes:
            first = started[entry["parent"]]
            by_status[entry["status"]].add(f"/api/tickets/{first['params']['id']}/{ends[first['action']]}")
        assert by_status["ok"] <= set(sent) <= by_status["ok"] | by_status["unknown"]
        dead_lanes = {int(entry["parent"]) % 256 for entry in outcomes if entry["status"] == "unknown"}
        assert len(dead_lanes) <= 1 and 0 not in dead_lanes
        assert replicas[1].cli_json("log", "verify")["ok"]
