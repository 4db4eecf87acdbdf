import asyncio
import gzip
import json
from functools import partial

import pytest
from sqlalchemy import select

from remit.store import schema
from remit.store.opening import open_store
from remit.store.transaction import EVENT
from remit.store.verification import verify
from remit.upkeep import archives, retention
from tests.support.programs import eventually
from tests.support.stores import hold_requests, in_background, sql, store_options

REFUND = {"id": 1, "amount": 80}


def archived(folder):
    lines = [line for path in sorted(folder.glob("*.gz")) for line in gzip.decompress(path.read_bytes()).splitlines()]
    return [entry for entry in map(json.loads, lines) if "id" in entry]


def test_old_entries_move_to_the_archive_and_everything_still_verifies(world):
    folder = world.folder / "archive"
    archive = ("log", "archive", folder, "--older-than", "1ms", *store_options(world))
    whole = ("log", "verify", *store_options(world), "--archive", folder)
    world.call("helpdesk.reply", {"id": 1, "text": "Grüße"})
    world.cli("log", "anchor", check=0)
    before, head = world.cli_json("log", "export"), world.cli_json("log", "verify")["head"]
    release = hold_requests(world)
    call = in_background(lambda: world.call("helpdesk.reply", {"id": 2, "text": "In flight"}))
    eventually(lambda: len(world.target.requests) == 2)

    assert world.cli_json(*archive)["archived"] == len(before)
    assert [(entry["id"], entry["hash"]) for entry in archived(folder)] == [(e["id"], e["hash"]) for e in before]
    assert [item["status"] for item in world.record()] == ["running"]
    release.set()
    call.result(30)
    found = world.cli_json("log", "verify")
    assert (found["ok"], found["archived"]) == (True, len(before))
    assert "in the archive" in world.cli("log", "verify", "--anchor", head, check=1).stdout
    assert world.cli_json(*whole, "--anchor", head)["archived_checked"] == len(before)

    for _ in range(2):
        world.cli(*archive, check=0)
    first, middle, last = sorted(folder.iterdir())
    for file, content, problem in [
        (first, gzip.compress(gzip.decompress(first.read_bytes()).replace("Grüße".encode(), b"Hi")), "was edited"),
        (first, first.read_bytes()[:-20], "is damaged"),
        (middle, None, "was removed"),
        (last, None, "lacks the newest"),
    ]:
        kept = file.read_bytes()
        file.write_bytes(content) if content else file.unlink()
        assert problem in world.cli_json(*whole, check=1)["problems"][0]
        file.write_bytes(kept)
    first.unlink()
    assert world.cli_json(*whole)["ok"]

    sql(world, "UPDATE record SET actor = 'nobody'")
    assert "was edited" in world.cli(*archive, check=1).stderr
    assert sorted(folder.iterdir()) == [middle, last] and world.cli_json("log", "export")


def test_serve_retains_when_asked_and_prunes_only_what_is_over(world):
    world.approve(world.call("helpdesk.refund", REFUND)["approval"])
    world.call("helpdesk.refund", REFUND, headers={"Idempotency-Key": "old"})
    world.cli("token", "create", "--agent", "support", "--ttl", "1h", check=0)
    for table, column in [("approvals", "expires_at"), ("idempotency", "created_at"), ("tokens", "expires_at")]:
        sql(world, f"UPDATE {table} SET {column} = {column} - 3 * 86400")
    sql(world, "UPDATE wakeups SET finished_at = finished_at - 3 * 86400")
    world.approve(world.call("helpdesk.refund", REFUND)["approval"])
    world.call("helpdesk.get_ticket", {"id": 1}, headers={"Idempotency-Key": "new"})

    def counts():
        tables = ("approvals", "idempotency", "wakeups", "tokens")
        return [sql(world, f"SELECT count(*) FROM {table}")[0][0] for table in tables]

    assert world.restart().record() and counts() == [2, 2, 2, 3]
    world.serve_options = ["--retain", "500ms", "--archive", world.folder / "archive"]
    world.restart()
    eventually(lambda: counts() == [1, 1, 1, 2] and not world.record())
    assert world.call("helpdesk.refund", REFUND)["status"] == "ok"
    assert world.cli_json("log", "verify")["ok"]
    alone = world.cli("serve", "--repo", world.repo, "--state", world.folder / "other", "--retain", "1d", check=2)
    assert "--archive" in alone.stderr


def test_archiving_that_is_cut_off_loses_nothing(tmp_path, database_options, monkeypatch):
    folder, raise_floor = tmp_path / "archive", retention._raise_floor

    def only_once(*arguments):
        raise_floor(*arguments)
        monkeypatch.setattr(retention, "_raise_floor", lambda *_: 1 / 0)

    async def run():
        async with open_store(tmp_path / "state", *database_options[1:]) as store:
            ids = await store.write(lambda tx: [tx.record(EVENT, "ada", "step") for _ in range(2500)])
            monkeypatch.setattr(retention, "_raise_floor", only_once)
            with pytest.raises(ZeroDivisionError):
                await retention.apply(store, -1, folder, "ada")
            check = partial(verify, store.database, store.chain, archive=partial(archives.check, folder))
            assert (check().archived_checked, check().entries, check().problems) == (1000, 1500, [])

            monkeypatch.undo()
            await asyncio.sleep(0.01)
            await retention.apply(store, 0.005, folder, "ada")
            assert (check().archived_checked, check().problems) == (2500, [])
            assert {int(entry["id"]) for entry in archived(folder)} == set(ids)
            assert await store.read(lambda db: db.scalars(select(schema.record.c.action)).all()) == ["archive"]

    asyncio.run(run())
