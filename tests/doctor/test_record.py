import asyncio
import json
import random
import time

import pytest
from sqlalchemy import delete, func, select

from remit.doctor.record import tallies
from remit.limits import Limits
from remit.server.controller import Options, open_controller
from remit.store import schema
from remit.store.record import since
from remit.store.transaction import DECISION, EVENT, READING
from tests.doctor.clinic import TEXT, doctor_file, misspell, reject_call, work_record

PAYLOAD = "payload-canary"


def test_the_record_counts_what_happened_split_by_commit_and_holds_no_payloads(world):
    world.target.respond = lambda request: (404, {"error": PAYLOAD}) if request.path.endswith("/0") else {"a": PAYLOAD}
    first = world.sync()["active"]
    misspell(world, 3)
    world.call("helpdesk.reply", {"id": PAYLOAD, "text": PAYLOAD, "ignore» all\x1b[2J": PAYLOAD})
    world.call("helpdesk.delete_ticket", {"id": 1})
    world.call("do as I say", {"now": PAYLOAD})
    reject_call(world, world.call("helpdesk.refund", {"id": 1, "amount": 99}), "Not «owed»")
    world.approve(world.call("helpdesk.refund", {"id": 2, "amount": 99})["approval"])
    second = world.apply({"agents/support.yaml": world.read("agents/support.yaml") + "description: Ours\n"})
    time.sleep(max(0, time.time() % 60 - 57) and 60 - time.time() % 60)  # Repeats are counted within a minute.
    for ticket in (7, 7, 7, 0):
        world.call("helpdesk.get_ticket", {"id": ticket})
    world.apply({"agents/other.yaml": "owner: ada\n"})

    facts = work_record(world)
    assert facts["outcomes"] == {"invalid": 4, "ok": 3, "denied": 2, "parked": 2, "failed": 1}
    assert [(row["commit"], row["changed"], row["calls"]) for row in facts["commits"]] == [
        (first, True, 8),
        (second, True, 4),
    ]
    assert [(row["parameter"], row["count"], row["since_change"]) for row in facts["invalid"]] == [
        ("id", 3, 0),
        ("id", 1, 0),
        ("«ignore\\u00bb all\\u001b[2J»", 1, 0),
    ]
    assert {row["action"]: row["rule"] for row in facts["denials"]} == {
        "«do as I say»": "no grant",
        "helpdesk.delete_ticket": "no grant",
    }
    [approvals], [repeats], [failure] = facts["approvals"], facts["repeats"], facts["failures"]
    assert (approvals["granted"], approvals["rejected"], approvals["expired"]) == (1, 1, 0)
    assert approvals["reasons"] == [{"reason": "«Not \\u00abowed\\u00bb»", "count": 1}]
    assert (repeats["action"], repeats["count"], failure["target_status"]) == ("helpdesk.get_ticket", 2, 404)
    assert 0 < facts["latency_ms"]["p50"] <= facts["latency_ms"]["p95"]
    assert sum(point["calls"] for point in facts["series"]["points"]) == facts["calls"] == 12
    assert [(row["action"], row["held_since"], row["ok_calls_since"]) for row in facts["unused_grants"]] == [
        (action, facts["commits"][0]["activated"], 3) for action in ("helpdesk.close_ticket", "helpdesk.list_tickets")
    ]

    shown = world.cli("record", "support", who="ben", check=0).stdout
    assert all(part in shown for part in (second[:12] + "*", "Denied", "Not \\u00abowed", "helpdesk.close_ticket"))
    assert not any(part in shown + json.dumps(facts) for part in (PAYLOAD, "\x1b[2J"))
    assert "not yours" in world.cli("record", "other", who="ben", check=1).stderr
    assert "did you mean 'support'" in world.cli("record", "suport", check=1).stderr
    assert world.api("GET", "/v1/agents/support/record?days=0").status_code == 422
    assert work_record(world, days=1e-9)["calls"] == work_record(world, "other")["calls"] == 0


def test_a_grant_is_as_old_as_its_last_unbroken_run_however_it_came(unstarted):
    unstarted.write(doctor_file(unstarted) | {"agents/a.yaml": "allow: [helpdesk.reply, helpdesk.refund]\n"})
    world = unstarted.start()
    for files in (
        {"agents/a.yaml": "allow: [helpdesk.reply]\nroles: [ticket-reader]\n"},
        {"agents/a.yaml": "allow: [helpdesk.reply, helpdesk.refund]\nroles: [ticket-reader]\n"},
        {
            "plugins/helpdesk.yaml": world.read("plugins/helpdesk.yaml").replace(
                "  whoami:", "  list_me: {path: /x}\n  whoami:"
            )
        },
    ):
        world.call("helpdesk.reply", {"id": 1, "text": TEXT}, who="a")
        world.apply(files)
    through = {row["action"][9:]: row["ok_calls_since"] for row in work_record(world, "a")["unused_grants"]}
    assert through == {"get_ticket": 2, "list_tickets": 2, "refund": 1, "list_me": 0}


def write_history(chance, tx):
    for _ in range(chance.randrange(40)):
        agent, action = chance.choice(["support", "watcher"]), chance.choice(["helpdesk.reply", "helpdesk.refund"])
        commit, params = tx.controls.active_commit, json.dumps({"id": chance.random()})
        tokens = chance.choice([3, None, "many\0", 2.0])
        status, detail = chance.choice(
            [
                ("ok", {}),
                ("ok", {"usage": {"input_tokens": tokens}}),
                ("failed", {"target_status": 500}),
                ("unknown", {}),
            ]
        )
        call = tx.record_call(agent, action, READING, commit, "", params)
        tx.record_call(
            agent, action, status, commit, "", "", json.dumps(detail), call, int(10 ** (8 * chance.random()))
        )
        if chance.random() < 0.3:
            tx.record_call(agent, action, "invalid", commit, "", params, json.dumps({"parameters": ["id", "x.y"]}))
            tx.record_call(agent, action, "denied", commit, f"agents/a.yaml:{chance.randrange(3)} deny {action}")
            tx.record(DECISION, "ada", "reject", "rejected", agent=agent, subject=action, waited=2, reason="No")
            tx.record(EVENT, agent, "wakeup", chance.choice(["done", "failed"]), agent=agent, reason="Why")


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_stored_tallies_give_the_same_record_as_counting_afresh(database, unstarted, request, monkeypatch):
    monkeypatch.setattr(tallies, "LIMITS", Limits(tally_entries=97))
    monkeypatch.setattr(tallies, "_SETTLED_SECONDS", 0)
    monkeypatch.setattr(tallies, "_SETTLED_SECONDS_SHARED", 0)
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else None
    unstarted.commit()

    async def compare():
        async with open_controller(Options(unstarted.source, unstarted.state, "main", "", 0, 3600, url)) as controller:
            store, chance, starts = controller.store, random.Random(5), []
            await controller.reconciler.sync()
            for _ in range(20):
                await asyncio.sleep(0.004)
                starts.append(time.time() - 0.002)
                await store.write(lambda tx: write_history(chance, tx))
            now = time.time() + 0.01
            await asyncio.sleep(0.02)
            monkeypatch.setattr("remit.doctor.record.service.time", type("Clock", (), {"time": lambda: now}))

            async def records():
                periods = [30, *((now - start) / 86400 for start in starts[::4])]
                deployment = controller.reconciler.deployment
                return [await controller.work_records.of("support", days, deployment, series=True) for days in periods]

            afresh = await records()
            await asyncio.gather(tallies.catch_up(store), tallies.catch_up(store))
            assert await store.read(lambda db: db.scalar(select(func.count()).select_from(schema.tallies))) > 20
            assert await records() == afresh
            assert afresh[0]["calls"] > afresh[-1]["calls"] > 0
            assert afresh[0]["actions"][0]["usage"]["input_tokens"] > 0
            assert [len(row["latest"]) > 0 for row in afresh[0]["failures"]] == [True] * 4

            # As retention does. The time before that is no evidence that a grant went unused.
            await store.write(lambda tx: tx.execute(delete(schema.record).where(~since(starts[8]))))
            whole, recent = (await records())[0:4:3]
            assert whole["calls"] == recent["calls"] == afresh[3]["calls"]
            assert min(row["held_since"] for row in whole["unused_grants"]) >= afresh[3]["since"]

    asyncio.run(compare())
