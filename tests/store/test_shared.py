"""Two stores on one database, in this process."""

import asyncio
import contextlib
import hashlib
import sys
import threading
import time

import pytest
from sqlalchemy import insert, select
from sqlalchemy.exc import DBAPIError

from remit.errors import Invalid, Unavailable
from remit.store import schema
from remit.store.opening import open_store
from remit.store.transaction import EVENT
from remit.store.verification import verify
from tests.support.postgres import sql
from tests.support.programs import free_port


@pytest.fixture
def on_two(postgres, tmp_path):
    url = postgres.new_database()

    async def run(scenario):
        async with contextlib.AsyncExitStack() as stack:
            opened = [open_store(tmp_path / name, url, key_file=tmp_path / "key") for name in "ab"]
            await asyncio.wait_for(scenario(*[await stack.enter_async_context(each) for each in opened]), 60)

    return lambda scenario: asyncio.run(run(scenario))


def test_a_signal_wakes_a_waiter_on_another_replica_without_polling(on_two):
    async def scenario(one, two):
        checks = []

        async def check():
            checks.append(1)
            return len(checks) > 1 or None

        waiting = asyncio.create_task(two.until("topic with spaces", check, 600, poll=600))
        while not waiting.done():
            await one.write(lambda tx: tx.signal("topic with spaces"))
            await asyncio.sleep(0.05)
        assert waiting.result()

    on_two(scenario)


def test_a_named_lock_has_one_holder_and_is_freed_by_an_error(on_two):
    async def scenario(one, two):
        inside = []

        async def work(holder):
            with contextlib.suppress(KeyError):
                async with holder.exclusive("git"):
                    inside.append("in")
                    async with holder.exclusive("other"):
                        await asyncio.sleep(0.05)
                    inside.append("out")
                    raise KeyError

        await asyncio.gather(*map(work, [one, two] * 3))
        assert inside == ["in", "out"] * 6

    on_two(scenario)


def test_plain_entries_take_no_turn_and_a_job_that_waits_for_one_sees_the_new_controls(on_two):
    async def scenario(one, two):
        has_turn, go_on, seen = threading.Event(), threading.Event(), []

        def pause(tx):
            tx.execute(insert(schema.pauses).values(agent="a", action="*", created_at=0))
            tx.controls_changed()
            has_turn.set()
            go_on.wait(30)

        def look(tx):
            paused = bool(tx.controls.pauses)
            seen.append(paused)
            go_on.set()
            tx.record(EVENT, "a", "look")
            return tx.db and paused

        pausing = one.write(pause)
        await asyncio.to_thread(has_turn.wait, 30)
        await two.write(lambda tx: tx.record(EVENT, "a", "plain"))
        assert await two.write(look) is True
        await pausing
        assert seen == [False, True]
        assert await one.read(lambda db: db.scalars(select(schema.record.c.action)).all()) == ["plain", "look"]

    on_two(scenario)


def test_ids_follow_each_other_even_if_a_clock_is_behind(on_two, monkeypatch):
    async def scenario(one, two):
        first = await one.write(lambda tx: tx.record(EVENT, "a", "first"))
        earlier = time.time() - 3600
        monkeypatch.setattr(time, "time", lambda: earlier)
        assert await two.write(lambda tx: tx.record(EVENT, "a", "second")) > first

    on_two(scenario)


def test_a_value_that_postgres_cannot_hold_harms_no_other_write(on_two):
    async def scenario(one, _):
        long_key = "".join(hashlib.sha256(bytes([number])).hexdigest() for number in range(256))
        too_long = one.write(lambda tx: tx.execute(insert(schema.doubts).values(call_digest=long_key, call=1)))
        with_nul = one.write(lambda tx: tx.record_call("a", "b", "denied", "", "rule\0\t\\N"))
        row = one.write(lambda tx: tx.execute(insert(schema.doubts).values(call_digest="a\0", call=1)))
        with pytest.raises(DBAPIError):
            await too_long
        await asyncio.gather(with_nul, row)
        found = verify(one.database, one.chain)
        assert (found.entries, found.problems) == (1, [])

    on_two(scenario)


def test_mistakes_in_the_options_are_named_and_start_no_second_store(postgres, tmp_path, monkeypatch):
    def start(state, url, **options):
        async def run():
            async with open_store(tmp_path / state, url, **options):
                pass

        asyncio.run(run())

    url = postgres.new_database()
    start("first", url)
    start("plain", None)
    key = (tmp_path / "first/record.key").read_text()
    (tmp_path / "saved.key").write_text(f"\ufeff{key.strip()}\r\n")
    start("second", url, key_file=tmp_path / "saved.key")
    assert key.strip() not in str(sql(url, "SELECT * FROM control, lanes"))
    (tmp_path / "empty.key").touch()
    sql(url, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    for state, place, key_file, message in [
        ("second", url, None, "--record-key .*REMIT_RECORD_KEY_FILE.* record.key in the --state of the first"),
        ("first", postgres.new_database(), None, "is empty, but .* was used with a store"),
        ("fifth", None, tmp_path / "nowhere/record.key", "cannot make the record's key"),
        ("fourth", f"{url}?port=x", None, "postgresql://"),
        ("fourth", url.replace("remit@", f"remit:hun@127.0.0.1:{postgres.port}/ter2@"), None, "%40"),
        ("fourth", url.replace("remit@", "") + f"?password=hun@127.0.0.1:{postgres.port}/ter2", None, "%40"),
        ("second", url, tmp_path / "plain/record.key", "not the key of this store"),
        ("third", None, tmp_path / "empty.key", "64 hex digits"),
        ("first", None, None, "give --database"),
        ("plain", url, None, "remit migrate"),
        ("fourth", "mysql://db/remit", None, "postgresql://"),
        ("fourth", postgres.url("latin"), None, "--encoding UTF8"),
        ("fourth", "remit", None, "postgresql://"),
    ]:
        with pytest.raises(Invalid, match=message) as refused:
            start(state, place, key_file=key_file)
        assert "ter2" not in str(refused.value)
    with pytest.raises(Unavailable, match="cannot use the store") as refused:
        start("fourth", f"postgresql://remit:hunter2@127.0.0.1:{free_port()}/remit")
    assert "hunter2" not in str(refused.value)

    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "remit.store.postgres")
    monkeypatch.delattr("remit.store.postgres", raising=False)
    with pytest.raises(Invalid, match=r"remit\[postgres\]"):
        start("first", url)


def test_a_command_aimed_at_the_wrong_place_neither_makes_a_store_nor_asks_a_controller(unstarted, postgres):
    folder, url = unstarted.folder / "empty", postgres.new_database()
    folder.mkdir()
    for command in (["token", "list"], ["token", "revoke", "abc"], ["log", "verify"]):
        for options in ([], ["--database", url]):
            assert "no store" in unstarted.cli(*command, "--state", folder, *options, who=None, check=1).stderr
        assert "goes with --state" in unstarted.cli(*command, "--database", url, who=None, check=2).stderr
    assert not list(folder.iterdir()) and not sql(url, "SELECT * FROM pg_tables WHERE schemaname = 'public'")
