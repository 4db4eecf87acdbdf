import contextlib
import json
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from remit.client.connection import login_file
from tests.support import processes
from tests.support.programs import eventually, free_port


def test_call_exits_by_outcome_and_can_wait_for_its_approval(world):
    def call(action, params, *more, check):
        return world.cli("call", action, "--params", json.dumps(params), *more, who="support", check=check).stdout

    assert json.loads(call("helpdesk.get_ticket", {"id": 4}, check=0))["path"] == "/api/tickets/4"
    assert call("helpdesk.delete_ticket", {"id": 4}, check=1).startswith("denied")
    approval = json.loads(call("helpdesk.refund", {"id": 4, "amount": 70}, "--json", check=3))["approval"]
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(call, "helpdesk.refund", {"id": 4, "amount": 70}, "--wait", check=0)
        eventually(lambda: len(world.record(status="parked")) == 2)
        world.approve(approval)
        assert "/refund" in waiting.result(30)


def test_a_saved_login_goes_only_to_its_own_controller(world, monkeypatch):
    assert "remit login" in world.cli("inbox", who=None, check=1).stderr
    world.cli("login", world.url, who=None, stdin="wrong\n", check=1)
    world.cli("login", world.url, who=None, stdin=world.token("ben") + "\n", check=0)
    monkeypatch.setenv("XDG_CONFIG_HOME", world.env["XDG_CONFIG_HOME"])
    assert login_file().stat().st_mode & 0o077 == 0
    assert world.cli("inbox", who=None, check=0).stdout == "Nothing waits for you.\n"
    world.cli("inbox", who=None, env={"REMIT_URL": world.target.url}, check=1)
    assert world.target.requests == []
    assert "remit serve" in world.cli("status", env={"REMIT_URL": f"http://127.0.0.1:{free_port()}"}, check=1).stderr


def test_the_log_filters_follows_and_exports(world):
    for number in range(3):
        world.call("helpdesk.get_ticket", {"id": number})
    world.call("helpdesk.delete_ticket", {"id": 9})
    assert [item["params"]["id"] for item in world.cli_json("log", "--limit", "2", "--agent", "support")] == [2, 9]
    assert len(world.cli_json("log", "--since", "1h", "--action", "*.get_*")) == 3
    assert world.cli_json("log", "--since", "2999-01-01") == []
    lines = [json.loads(line) for line in world.cli("log", "export", check=0).stdout.splitlines()]
    assert lines == world.cli_json("log", "export") and len(lines) >= 7

    output = world.folder / "follow.txt"
    login = {"REMIT_URL": world.url, "REMIT_TOKEN": world.token("ada")}
    following = processes.start(["log", "--follow", "--limit", "1"], world.env | login, output)
    try:
        eventually(lambda: output.exists() and "delete_ticket" in output.read_text())
        world.call("helpdesk.list_tickets")
        eventually(lambda: "list_tickets" in output.read_text())
        assert len(output.read_text().splitlines()) == 2
    finally:
        following.kill()


def test_odd_arguments_get_an_error_and_no_traceback(world):
    for arguments in (("show", "."), ("log", "--agent", "\udcff"), ("log", "--since", "99999999999999d")):
        assert world.cli(*arguments, check=1).stderr.startswith("error: ")
    assert "put options after" in world.cli("log", "--agent", "support", "export", check=2).stderr


def test_an_export_to_a_terminal_spells_out_control_characters(world):
    world.call("helpdesk.reply", {"id": 1, "text": "a\x9b2J\u202e"})
    ours, theirs = pty.openpty()
    env = world.env | {"REMIT_URL": world.url, "REMIT_TOKEN": world.token("ada")}
    shown = b""
    with subprocess.Popen([sys.executable, "-m", "remit", "log", "export"], stdout=theirs, env=env):
        os.close(theirs)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    assert b"a\\u009b2J\\u202e" in shown
