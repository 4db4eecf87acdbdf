"""Changes to the record, made behind the controller's back."""

import asyncio
import contextlib
import os
import pty
import random
import shutil
import sqlite3

import pytest
from sqlalchemy import delete

from remit.store import schema
from remit.store.opening import open_existing, open_store
from remit.store.record import on_lane
from remit.store.transaction import EVENT
from remit.store.verification import pages, verify
from tests.support import processes
from tests.support.stores import sql, store_options


def test_promise_4_editing_deleting_or_reordering_an_entry_is_detected(world):
    for number in range(3):
        world.call("helpdesk.reply", {"id": number, "text": "Hello"})
    intact = world.cli_json("log", "verify")
    assert intact["ok"] and world.cli_json("log", "verify", *store_options(world), who=None) == intact
    ids = [row[0] for row in sql(world, "SELECT id FROM record WHERE kind = 'call' ORDER BY id")]
    sql(world, "CREATE TABLE kept AS SELECT * FROM record")
    swap = [(ids[0], 1), (ids[2], ids[0]), (1, ids[2])]
    for changes, problem in [
        ([f"UPDATE record SET params = '{{}}' WHERE id = {ids[2]}"], f"entry {ids[2]} was edited"),
        ([f"DELETE FROM record WHERE id = {ids[2]}"], f"entry {ids[3]}"),
        ([f"UPDATE record SET id = {new} WHERE id = {old}" for old, new in swap], f"entry {ids[0]}"),
        ([f"DELETE FROM record WHERE id = {ids[-1]}"], "newest entries were removed"),
        (["DELETE FROM record"], "newest entries were removed"),
    ]:
        for change in changes:
            sql(world, change)
        assert problem in world.cli_json("log", "verify", check=1)["problems"][0]
        sql(world, "DELETE FROM record")
        sql(world, "INSERT INTO record SELECT * FROM kept")
    assert world.cli_json("log", "verify", "--anchor", intact["head"])["ok"]
    sql(world, f"UPDATE record SET params = 'no JSON' WHERE id = {ids[0]}")
    sql(world, f"UPDATE record SET detail = '7' WHERE id = {ids[3]}")
    assert ["damaged" in item.get("message", "") for item in world.cli_json("log")] == [True, True, False]
    sql(world, "DELETE FROM record")
    sql(world, "INSERT INTO record SELECT * FROM kept")
    assert "cut or replaced" in world.cli("log", "verify", "--anchor", "0" * 64, check=1).stdout
    assert "no store" in world.cli("log", "verify", "--state", world.folder / "typo", check=1).stderr
    assert not (world.folder / "typo").exists()


def test_any_change_to_any_column_is_detected(tmp_path):
    async def fill():
        async with open_store(tmp_path / "state") as store:
            await store.write(lambda tx: [tx.record(EVENT, "ada", "step", number=number) for number in range(20)])

    asyncio.run(fill())
    pick = random.Random(4).choice
    columns = ["id", "at_ms", "kind", "actor", "agent", "action", "status", "config", "rule", "parent", "took_us"]
    for column in [*columns, "params", "detail", "hash"]:
        copy = shutil.copytree(tmp_path / "state", tmp_path / column)
        with contextlib.closing(sqlite3.connect(copy / "remit.db", isolation_level=None)) as db:
            (entry,) = pick(db.execute("SELECT id FROM record").fetchall())
            value = pick([-5, 7]) if column == "id" else pick([7, "x", b"\xff"])
            db.execute(f"UPDATE record SET {column} = ? WHERE id = ?", (value, entry))
        with open_existing(copy, None) as (database, chain):
            assert verify(database, chain).problems, column


@pytest.mark.parametrize("shared", [False, True])
def test_promise_4_removing_a_whole_lane_is_detected_even_after_it_is_made_anew(postgres, tmp_path, shared):
    url = postgres.new_database() if shared else None

    async def write_on_two():
        async with open_store(tmp_path, url) as one, open_store(tmp_path, url) as two:
            for store in (one, two):
                await store.write(lambda tx: tx.record(EVENT, "ada", "step"))
            return two.lane

    lane = asyncio.run(write_on_two())
    with open_existing(tmp_path, url) as (database, chain):
        assert not verify(database, chain).problems
        with database.in_turn() as db:
            db.execute(delete(schema.record).where(on_lane(lane)))
            db.execute(delete(schema.lanes).where(schema.lanes.c.lane == lane))
        assert verify(database, chain).problems == ["a whole lane of entries was removed"]
        assert asyncio.run(write_on_two()) == lane
        assert verify(database, chain).problems == ["a whole lane of entries was removed"]


def test_pages_stay_small_where_entries_are_large_and_miss_none(tmp_path):
    sizes = [10] * 1500 + [300_000] * 30 + [3_000_000] + [10] * 1500

    async def fill():
        async with open_store(tmp_path) as store:
            return await store.write(lambda tx: [tx.record(EVENT, "ada", "step", text="x" * size) for size in sizes])

    ids = asyncio.run(fill())
    with open_existing(tmp_path, None) as (database, _), database.snapshot() as db:
        read = list(pages(db, database))
    assert [row[0] for page in read for row in page] == ids and len(read) < 40
    assert all(len(page) == 1 or sum(len(row[-2]) for row in page) <= 2_000_000 for page in read)


def test_a_terminal_gets_a_progress_bar_and_the_result(world):
    env = world.env | {"REMIT_URL": world.url, "REMIT_TOKEN": world.token("ada"), "TERM": "xterm"}
    for arguments, words in (
        (["verify"], (b"Verifying", b"Intact")),
        (["verify", *store_options(world)], (b"Verifying", b"Intact")),
        (["export", "-o", str(world.folder / "out")], (b"Exporting", b"100%")),
    ):
        terminal, device = pty.openpty()
        streams = (os.devnull, os.ttyname(device), os.ttyname(device))
        assert processes.Process(["log", *arguments], env, world.folder, streams).wait() == 0
        os.close(device)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(terminal, 65536):
                shown += chunk
        os.close(terminal)
        assert all(word in shown for word in words)
    assert world.cli("log", "verify", check=0).stderr == ""
