import asyncio
import stat

import pytest
from sqlalchemy import JSON, insert, select

from remit.store import schema
from remit.store.copying import copy_store
from remit.store.database import Database
from remit.store.opening import open_store
from tests.support.postgres import sqlite_only
from tests.support.programs import eventually
from tests.support.stores import BUSY_AGENT, hold_requests, in_background, load, sql, store_options

REFUND = {"id": 1, "amount": 80}


@pytest.mark.parametrize(("source", "target"), [("sqlite", "sqlite"), ("postgres", "postgres"), ("postgres", "sqlite")])
def test_a_backup_under_load_restores_and_verifies(unstarted, postgres, source, target):
    def options(kind):
        return ["--database", postgres.new_database()] if kind == "postgres" else []

    world, backup = unstarted, unstarted.folder / "backup"
    world.write(BUSY_AGENT)
    world.database_options = options(source)
    world.start().approve(world.call("helpdesk.refund", REFUND)["approval"])
    with load(lambda number: world.call("helpdesk.reply", {"id": number, "text": "Hello"}), 4):
        eventually(lambda: len(world.target.requests) > 30)
        taken = world.cli_json("backup", backup, *store_options(world), who=None)
    assert taken["ok"] and taken["entries"] > 30
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in backup.iterdir()} == {
        "remit.db": 0o600,
        "record.key": 0o600,
    }
    assert world.call("helpdesk.refund", REFUND)["status"] == "ok"
    world.cli("log", "anchor", check=0)
    assert "not empty" in world.cli("backup", backup, *store_options(world), check=1).stderr
    world.stop()
    assert "nothing was changed" in world.cli("restore", backup, *store_options(world), check=1).stderr

    world.state, world.database_options = world.folder / "restored", options(target)
    restored = world.cli_json("restore", backup, *store_options(world), "--keep-tokens")
    assert (restored["entries"], restored["voided_approvals"]) == (taken["entries"], 1)
    assert world.cli_json("log", "verify", *store_options(world), "--anchor", taken["head"])["ok"]
    world.start()
    assert world.record(status="running") == []
    assert world.call("helpdesk.refund", REFUND)["status"] == "parked"
    [problem] = world.cli_json("log", "verify", check=1)["problems"]
    assert "older store was restored" in problem
    world.cli("log", "anchor", "--accept-loss", "The disk failed", check=0)
    assert world.cli_json("log", "verify")["ok"]


def test_a_restore_revives_no_token_and_refuses_a_backup_that_was_edited(world):
    backup, key = world.folder / "backup", world.state / "record.key"
    token = world.token("support")
    world.cli("backup", backup, *store_options(world), "--without-key", check=0)
    world.cli("token", "revoke", token, check=0)
    world.stop()
    world.state, world.database_options = world.folder / "restored", []
    assert "record's key" in world.cli("restore", backup, "--state", world.state, check=1).stderr
    world.env["REMIT_RECORD_KEY_FILE"] = str(key)
    assert "Revoked 2 tokens" in world.cli("restore", backup, "--state", world.state, check=0).stdout
    assert world.start().call("helpdesk.get_ticket", {"id": 1})["status"] == "unauthenticated"

    world.state = backup
    sql(world, "UPDATE record SET actor = 'nobody'")
    again = ("restore", backup, "--state", world.folder / "again")
    assert "does not verify" in world.cli(*again, check=1).stderr
    assert world.cli_json(*again, "--even-if-broken")["problems"]


@sqlite_only
def test_a_sqlite_store_moves_to_postgres_and_carries_on(world, postgres):
    world.approve(world.call("helpdesk.refund", REFUND)["approval"])
    world.cli("pause", "support", "--action", "helpdesk.close_ticket", check=0)
    world.cli("log", "anchor", check=0)
    release = hold_requests(world)
    in_background(lambda: world.call("helpdesk.reply", {"id": 1, "text": "Hello"}))
    eventually(lambda: world.target.requests)
    move = ("migrate", "--state", world.state, "--database", url := postgres.new_database())
    assert "already running" in world.cli(*move, check=1).stderr
    world.stop(kill=True)
    release.set()

    world.cli(*move, check=0)
    assert "give --database" in world.cli("token", "list", "--state", world.state, check=1).stderr
    world.database_options = ["--database", url]
    world.start()
    assert [item["status"] for item in world.record(action="helpdesk.reply")] == ["unknown"]
    assert world.call("helpdesk.close_ticket", {"id": 1})["status"] == "paused"
    assert [world.call("helpdesk.refund", REFUND)["status"] for _ in range(2)] == ["ok", "parked"]
    found = world.cli_json("log", "verify")
    assert found["ok"] and found["anchor"]["time"]


def test_every_table_survives_the_way_to_postgres_and_back(tmp_path, postgres):
    samples = {str: "tab\t \\N é 😀\r\n", int: 2**31 - 1, float: 1799034455.123456, bool: True, bytes: b"\0\xff"}

    def sample(column):
        return {"a": [2**63, 0.1, "\0", None]} if isinstance(column.type, JSON) else samples[column.type.python_type]

    async def fill():
        async with open_store(tmp_path) as store:
            for table in set(schema.metadata.sorted_tables) - {schema.control}:
                await store.write(lambda tx, t=table: tx.execute(insert(t), {c.name: sample(c) for c in t.c}))

    def contents(database):
        with database.engine.connect() as db:
            tables = schema.metadata.sorted_tables
            return {table.name: db.execute(select(table).order_by(*table.primary_key)).all() for table in tables}

    asyncio.run(fill())
    first, second, third = map(Database, (tmp_path / "remit.db", postgres.new_database(), tmp_path / "back.db"))
    copy_store(first, second)
    copy_store(second, third)
    assert all(contents(first).values()) and contents(first) == contents(second) == contents(third)
    for database in (first, second, third):
        database.engine.dispose()
