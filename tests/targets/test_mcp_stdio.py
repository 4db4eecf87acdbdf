"""MCP servers that Remit starts: the approval of their command, their processes, and two real ones."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from tests.support import mcp_server
from tests.support.programs import eventually, require
from tests.support.world import SECRET

LINES_OF_A_KEY = "-----BEGIN-----\nfirst-line-of-the-key\nsecond-line-of-the-key"


def add(world, name, command, plugin="protocol: mcp\n", secret=SECRET):
    system = {"plugin": name, "command": list(map(str, command)), "env": {"KEY": "{token}"}, "owner": "ben"}
    world.write({f"plugins/{name}.yaml": plugin, f"systems/{name}.yaml": system})
    world.deposit(name, "token", secret, "command")
    world.write({"agents/bot.yaml": {"owner": "ben", "allow": ["*"]}})
    return system


def add_scripted(world, **options):
    plugin = mcp_server.pinned(mcp_server.STDIO_TOOLS)
    plugin["actions"]["hang"]["timeout"] = "500ms"
    return add(world, "kit", [sys.executable, mcp_server.__file__, world.folder / "journal"], plugin, **options)


def questions(world):
    return [item for item in world.inbox() if item["kind"] == "approval" and item["agent"] is None]


def approve_commands(world):
    for item in questions(world):
        world.approve(item["id"])
    assert all(system["ready"] for system in world.api("GET", "/v1/status").json()["systems"])


def pids(world):
    answer = world.call("kit.pids", who="bot")
    assert answer["status"] == "ok", answer
    return json.loads(answer["result"]["content"][0]["text"])


def all_gone(processes):
    def running(pid):
        try:
            os.kill(pid, 0)
            # In a container, nothing may reap an orphan that has ended.
            return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return False

    return eventually(lambda: not any(map(running, processes)))


def test_a_command_starts_only_once_an_admin_has_approved_exactly_it(unstarted):
    system = add_scripted(unstarted)
    world = unstarted.start()
    (question,) = questions(world)
    shown = world.cli_json("show", question["id"])
    assert shown["params"] == {"command": system["command"], "env": {"KEY": "{token}"}}
    assert world.call("kit.pids", who="bot")["status"] == "unavailable"
    assert world.api("POST", f"/v1/inbox/{question['id']}/approve", who="ben").status_code == 403
    assert "approved" in world.cli("plugin", "discover", "kit", check=1).stderr
    assert not (world.folder / "journal").exists()

    approve_commands(world)
    first = pids(world)
    eventually(lambda: world.inbox() == [])
    world.apply(
        {"systems/kit.yaml": system | {"title": "Kit"}, "plugins/kit.yaml": world.read("plugins/kit.yaml") + "\n"}
    )
    assert pids(world) == first
    world.restart()
    all_gone(first)
    second = pids(world)
    assert questions(world) == []

    world.apply({"systems/kit.yaml": system | {"env": {"KEY": "{token}", "PYTHONPATH": "/tmp"}}})
    assert world.call("kit.pids", who="bot")["status"] == "unavailable"
    all_gone(second)
    world.cli("reject", questions(world)[0]["id"], "--reason", "Why?", check=0)
    eventually(lambda: "ada rejected its command (Why?)" in world.call("kit.pids", who="bot")["message"])
    assert questions(world) == []
    world.apply({"systems/kit.yaml": system})
    assert world.call("kit.pids", who="bot")["status"] == "unavailable", "a revert is a new question"
    assert len(questions(world)) == 1


def test_an_approved_command_outlasts_the_expiry_of_approvals_and_an_unanswered_one_is_asked_again(unstarted):
    add_scripted(unstarted)
    unstarted.write({"remit.yaml": unstarted.read("remit.yaml").replace("24h", "2s")})
    world = unstarted.start()
    expired = eventually(lambda: world.sync() and questions(world))[0]["id"]
    eventually(lambda: [item for item in questions(world) if item["id"] != expired])
    approve_commands(world)
    world.apply({"agents/bot.yaml": {"owner": "ben", "ask": ["kit.hang"], "allow": ["kit.pids"]}})
    later = world.call("kit.hang", who="bot")["approval"]
    eventually(lambda: world.api("GET", f"/v1/approvals/{later}", who="bot").json()["status"] == "expired")
    assert pids(world.restart())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can follow a process out of its group")
def test_a_bad_server_loses_no_write_leaks_no_secret_and_leaves_no_process(unstarted):
    add_scripted(unstarted, secret=LINES_OF_A_KEY)
    unstarted.env["REMIT_LIMIT_RESPONSE_BYTES"] = "1000000"
    world = unstarted.start()
    approve_commands(world)
    first = pids(world)
    world.call("kit.leak", who="bot")
    eventually(lambda: "kit: my key is [redacted], mind" in world.log)
    assert "line-of-the-key" not in world.log
    assert "REMIT_LIMIT_RESPONSE_BYTES" in world.call("kit.flood", who="bot")["message"]
    assert world.call("kit.hang", who="bot")["status"] == "unknown"
    assert pids(world) == first

    assert world.call("kit.crash", who="bot")["status"] == "unknown"
    second = pids(world)
    all_gone(first)
    journal = (world.folder / "journal").read_text().split()
    assert [name for name in journal if name != "pids"] == ["leak", "flood", "hang", "crash"]

    os.kill(second[0], signal.SIGKILL)
    all_gone(second)
    third = pids(world)
    world.stop(kill=True)
    all_gone(third)


def test_a_command_that_fails_says_why(unstarted):
    add(unstarted, "absent", ["no-such-mcp-server"])
    add(unstarted, "broken", ["sh", "-c", 'echo "bad key $KEY" >&2; exit 7'])
    world = unstarted.start()
    approve_commands(world)
    assert "'no-such-mcp-server' cannot be started (No such file" in world.cli("plugin", "discover", "absent").stderr
    said = world.cli("plugin", "discover", "broken", check=1).stderr
    assert "exited with status 7; it last wrote: bad key [redacted]" in said
    assert "not an MCP server" in world.cli("plugin", "discover", "helpdesk", check=1).stderr
    assert "did you mean 'broken'" in world.cli("plugin", "discover", "brokn", check=1).stderr
    assert world.api("POST", "/v1/systems/broken/discover", who="cy").status_code == 403


PICKY = """
import json, sys
sys.path.insert(0, sys.argv[1])
from mcp_server import answer, text, tool
for message in map(json.loads, sys.stdin):
    if message["method"] == "server/discover" and sys.argv[2] == "old":
        sys.exit("expected initialize")
    if "id" in message:
        print(json.dumps(answer(message, [tool("say")], sys.argv[2] == "new", lambda *_: text("\\ud83c"))), flush=True)
"""


def test_servers_that_speak_only_one_era_work_as_soon_as_they_are_approved(unstarted):
    for era in ("old", "new"):
        command = [sys.executable, "-c", PICKY, Path(mcp_server.__file__).parent, era]
        add(unstarted, era, command, mcp_server.pinned([mcp_server.tool("say")]))
    world = unstarted.start()
    world.token("bot")
    first, second = questions(world)
    assert "until a commit changes" in world.cli("approve", first["id"], "--yes", check=0).stdout
    world.approve(second["id"])
    for system in (second["system"], first["system"]):
        assert world.call(f"{system}.say", who="bot").get("result") == mcp_server.text("\ufffd")


def test_real_servers_work_through_remit(unstarted):
    work = unstarted.folder / "work"
    work.mkdir()
    unstarted.git("init", "--quiet", folder=work)
    (work / "a.txt").write_text("a\n")
    add(unstarted, "git", [require("mcp-server-git")])
    add(unstarted, "all", [require("mcp-server-everything"), "stdio"])
    unstarted.env["CONTROLLERS_OWN"] = "not for children"
    world = unstarted.start()
    approve_commands(world)
    for system in ("git", "all"):
        report = world.cli_json("plugin", "discover", system)
        assert len(report["added"]) == report["tools"] >= 12
    world.cli("validate", check=0)
    world.apply()
    eventually(lambda: world.inbox() == [])
    assert "plugins/git.yaml is unchanged" in world.cli("plugin", "discover", "git", check=0).stdout

    def call(action, **params):
        answer = world.call(action, params, who="bot")
        assert answer["status"] == "ok", answer
        return answer["result"]["content"]

    call("git.git_add", repo_path=str(work), files=["a.txt"])
    call("git.git_commit", repo_path=str(work), message="Add a")
    assert world.git("log", "--format=%s", folder=work) == "Add a"
    assert "Add a" in call("git.git_log", repo_path=str(work))[0]["text"]
    assert world.call("git.git_log", {"repo_path": 3}, who="bot")["status"] == "invalid"
    assert call("all.echo", message="héllo")[0]["text"] == "Echo: héllo"
    assert "image" in [block["type"] for block in call("all.get-tiny-image")]
    environment = json.loads(call("all.get-env")[0]["text"])
    assert environment["KEY"] == "[redacted]"
    # A launcher script may add the shell's own.
    assert environment.keys() <= {"KEY", "HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "PWD", "SHLVL", "_"}
