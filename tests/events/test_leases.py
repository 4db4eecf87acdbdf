import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.events import alerts, deliver, drain, endings, lease, reply, tell
from tests.support.programs import eventually


def test_each_wakeup_goes_to_one_of_many_workers(hooked):
    hooked.token("support")
    with ThreadPoolExecutor(6) as pool:
        waiting = pool.submit(lease, hooked, wait=30)
        deliver(hooked, reply("First"))
        assert waiting.result()["title"] == "First"
        for number in range(30):
            deliver(hooked, reply(str(number)))
        found = [wakeup["title"] for share in pool.map(drain, [hooked] * 6) for wakeup in share]
    assert sorted(map(int, found)) == list(range(30))
    assert [ending["status"] for ending in endings(hooked)] == ["done"] * 30


def test_a_long_poll_whose_worker_has_gone_takes_nothing(hooked):
    with pytest.raises(httpx.ReadTimeout):
        hooked.api("POST", "/v1/wakeups/next?wait=60", who="support", timeout=0.3)
    hooked.inbox()
    deliver(hooked, reply())
    time.sleep(0.3)
    assert lease(hooked)["attempt"] == 1


def test_a_lapsed_lease_is_redelivered_and_its_old_holder_is_told(hooked):
    hooked.apply({"agents/other.yaml": {"title": "Other"}})
    deliver(hooked, reply())
    first = lease(hooked, lease=0.2)
    assert tell(hooked, first, "renew", lease=60).json()["paused"] is False
    assert lease(hooked, wait=0.4) is None
    assert tell(hooked, first, "renew", lease=10**9).status_code == 422
    tell(hooked, first, "renew", lease=0.1)
    second = lease(hooked, wait=30)
    assert (second["id"], second["attempt"]) == (first["id"], 2)
    assert [tell(hooked, first, what, attempt=1).status_code for what in ("renew", "failed", "release")] == [409] * 3
    assert tell(hooked, first, "done", who="other").status_code == 404
    assert [tell(hooked, second, "done").json()["status"] for _ in range(2)] == ["done"] * 2
    assert [(each["status"], each["actor"], each["agent"]) for each in endings(hooked)] == [
        ("failed", "remit", "support"),
        ("done", "support", "support"),
    ]


def test_repeated_failure_becomes_an_alert_and_a_person_can_retry(hooked):
    deliver(hooked, reply())
    for _ in range(5):
        assert alerts(hooked) == []
        wakeup = lease(hooked)
        tell(hooked, wakeup, "failed", reason="The disk\x1b is full", retry_after=0).raise_for_status()
    [alert] = alerts(hooked)
    assert (alert["agent"], lease(hooked)) == ("support", None)
    assert "The disk\\u001b is full" in hooked.cli_json("show", alert["id"])["detail"]
    assert [ending["final"] for ending in endings(hooked)] == [False] * 4 + [True]
    assert [each["status"] for each in hooked.cli_json("wakeup", "list", who="ben")] == ["failed"]
    hooked.cli("wakeup", "retry", wakeup["id"], who="cy", check=1)
    hooked.cli("wakeup", "retry", wakeup["id"][:6], who="ben", check=0)
    assert alerts(hooked) == []
    tell(hooked, lease(hooked), "failed", retry_after=0.3)
    assert tell(hooked, lease(hooked, wait=30), "failed").json()["status"] == "waiting"
    assert lease(hooked) is None


def test_a_pause_holds_wakeups_and_a_removal_drops_them(hooked):
    deliver(hooked, reply("Running"))
    running = lease(hooked)
    hooked.cli("pause", "--all", check=0)
    deliver(hooked, reply("Held"))
    assert tell(hooked, running, "renew").json()["paused"] is True
    tell(hooked, running, "failed").raise_for_status()
    assert (lease(hooked), endings(hooked)) == (None, [])
    hooked.cli("resume", "--all", check=0)
    hooked.cli("pause", "support", "--action", "helpdesk.refund", check=0)
    assert [wakeup["title"] for wakeup in drain(hooked)] == ["Running", "Held"]

    deliver(hooked, reply("For the old agent"))
    agent = hooked.read("agents/support.yaml")
    hooked.commit({"agents/support.yaml": None})
    hooked.apply({"agents/support.yaml": agent})
    assert [each["status"] for each in hooked.cli_json("wakeup", "list", "--all")] == ["done", "done", "dropped"]


def test_a_wakeups_token_only_makes_calls_and_ends_with_its_lease(hooked):
    def using(wakeup, path="/v1/actions/helpdesk.list_tickets"):
        return hooked.api("POST", path, who=None, headers={"Authorization": f"Bearer {wakeup['token']}"}).status_code

    deliver(hooked, reply())
    wakeup = lease(hooked, token=True)
    assert using(wakeup) == 200
    paths = ["/v1/wakeups/next?token=true", f"/v1/wakeups/{wakeup['id']}/renew", "/v1/tokens"]
    assert [using(wakeup, path) for path in paths] == [403] * 3
    tell(hooked, wakeup, "release")
    assert using(wakeup) == 401

    wakeup = lease(hooked, token=True, lease=0.2)
    eventually(lambda: using(wakeup) == 401)
    tell(hooked, wakeup, "renew")
    assert using(wakeup) == 200
    hooked.api("POST", "/v1/tokens/revoke", json={"token": hooked.token("support")}).raise_for_status()
    assert using(wakeup) == 401


def test_work_comes_back_when_its_approval_ends_undecided(hooked):
    def park_during(wakeup):
        assert hooked.call("helpdesk.refund", {"id": 7, "amount": 80})["status"] == "parked"
        tell(hooked, wakeup, "done").raise_for_status()

    deliver(hooked, reply())
    park_during(lease(hooked))
    hooked.cli("pause", "support", check=0)
    hooked.apply({"remit.yaml": hooked.read("remit.yaml").replace("24h", "200ms")})
    hooked.cli("resume", "support", check=0)
    for event in ("remit.void", "remit.expired"):
        wakeup = lease(hooked, wait=30)
        assert (wakeup["event"], wakeup["payload"]["original"]["payload"]) == (event, reply())
        park_during(wakeup)
    eventually(lambda: len(hooked.record(events=True, action="expire")) == 2)
    assert lease(hooked) is None
