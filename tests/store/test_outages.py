"""A database that is away, hangs, or never answers a COMMIT."""

import pytest

from tests.support.postgres import sql
from tests.support.programs import eventually
from tests.support.stores import hold_requests, in_background, is_ready

DIE_IN_COMMIT = """
    CREATE OR REPLACE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN IF nextval(''deaths'') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF; RETURN NEW; END';
    DROP SEQUENCE IF EXISTS deaths; CREATE SEQUENCE deaths; DROP TRIGGER IF EXISTS die ON record;
    CREATE CONSTRAINT TRIGGER die AFTER INSERT ON record DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.status = '{status}') EXECUTE FUNCTION die()
"""


def lose_commit(cluster, relay, status, *, committed, stay_down):
    """The next commit of a refund's entry with this status gets no answer."""
    if not committed:
        sql(cluster.url, DIE_IN_COMMIT.format(status=status))
    answer = b"COMMIT\0" if committed else b"terminating connection"
    relay.lose_answer(answer, after=f"helpdesk.refund\t{status}\t".encode(), stay_down=stay_down)


@pytest.mark.parametrize("status", ["writing", "ok"])
def test_promise_6_a_lost_commit_repeats_nothing_and_leaves_nothing_open(cluster, status):
    one, relay = cluster.start(), cluster.relay()
    two = cluster.add(relay)
    for number, (committed, stay_down) in enumerate([(True, False), (True, True), (False, False), (False, True)]):
        values, key = {"id": number, "amount": 80}, {"Idempotency-Key": f"key-{number}"}
        one.approve(one.call("helpdesk.refund", values)["approval"])
        lose_commit(cluster, relay, status, committed=committed, stay_down=stay_down)

        goes_through = status == "ok" or (committed and not stay_down)
        assert two.call("helpdesk.refund", values, headers=key)["status"] == ("ok" if goes_through else "unavailable")
        assert relay.sprung and len(one.target.requests) == number + goes_through
        relay.mend()
        eventually(lambda: is_ready(two) and not one.record(status="running"))

        assert two.call("helpdesk.refund", values, headers=key)["status"] == "ok"
        assert two.call("helpdesk.refund", values)["status"] == "parked"
        assert len(one.target.requests) == number + 1
    entries = one.cli_json("log", "export")
    started = [entry["id"] for entry in entries if entry["status"] == "writing"]
    assert [entry["parent"] for entry in entries if entry["parent"]] == started
    assert not [entry for entry in entries if entry["action"] == "late_outcome"]
    assert one.cli_json("log", "verify")["ok"]


def test_promise_4_a_database_that_hangs_makes_calls_unavailable_until_it_is_back(cluster):
    one, relay = cluster.start(), cluster.relay()
    one.env["REMIT_LIMIT_DATABASE_SECONDS"] = "2"
    two = cluster.add(relay)
    release = hold_requests(one)
    in_flight = in_background(lambda: two.call("helpdesk.reply", {"id": 1, "text": "Hello"}))
    eventually(lambda: one.target.requests)
    held = sql(cluster.url, "SELECT lane, owner FROM lanes WHERE owner <> '' ORDER BY lane")

    relay.hang()
    reading = in_background(lambda: two.api("GET", "/v1/inbox"))
    assert two.call("helpdesk.get_ticket", {"id": 2})["status"] == "unavailable"
    assert reading.result(30).status_code == 503
    ready = two.http.get(f"{two.url}/readyz")
    assert ready.status_code == 503 and "record cannot be written" in ready.text
    assert two.http.get(f"{two.url}/healthz").status_code == 200
    release.set()
    assert in_flight.result(30)["status"] == "ok"
    assert len(one.target.requests) == 1

    relay.mend()
    eventually(lambda: is_ready(two))
    assert two.call("helpdesk.get_ticket", {"id": 3})["status"] == "ok"
    assert [item["status"] for item in one.record(action="helpdesk.reply")] == ["ok"]
    assert sql(cluster.url, "SELECT lane, owner FROM lanes WHERE owner <> '' ORDER BY lane") == held


def test_a_dropped_idle_connection_costs_no_call(cluster):
    one = cluster.start()
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    sql(cluster.url, f"SELECT pg_terminate_backend(pid, 5000) {others} AND state = 'idle'")
    assert one.call("helpdesk.get_ticket", {"id": 1})["status"] == "ok"
