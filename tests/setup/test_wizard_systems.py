"""From nothing to an agent's call: a real Gitea, a real mailbox and MCP servers, by flags and on a terminal."""

import contextlib
import re
import shlex
import sys

from tests.support import mcp_server
from tests.support.certificates import Authority
from tests.support.events import lease
from tests.support.mail import Dovecot, Smtp
from tests.support.mcp_server import HttpServer, tool
from tests.support.wizard import Terminal, assert_nowhere, done, steps, take

ALL = ["enable", "credentials", "assign", "webhook", "test"]
SECRET = "wizard-canary-Lw20pQe7"


def add_hook_and_open_issue(gitea, repo, url, key):
    hook = {"url": url, "content_type": "json", "secret": key}
    wanted = {"type": "gitea", "active": True, "events": ["issues"], "config": hook}
    gitea.api.post(f"/repos/{repo}/hooks", json=wanted).raise_for_status()
    gitea.api.post(f"/repos/{repo}/issues", json={"title": "It crashes"}).raise_for_status()


def test_one_command_takes_gitea_from_nothing_to_a_working_agent(world, gitea):
    repo = gitea.create_repo()
    token = gitea.add_collaborator(repo, "wizard-bot")
    flags = ["--plugin", "gitea", "--url", gitea.url, "--option", "account=wizard-bot", "--secret", "token"]
    flags += ["--agent", "triage", "--create", "--wake-on", "issue_opened", "--webhook", "--test"]
    said = world.cli("connect", "forge", *flags, stdin=f"{token}\n", check=0).stdout
    assert '"login": "wizard-bot"' in said
    assert done(world, "forge") == ["enable", "credentials", "assign", "test"]

    url, key = (re.search(rf"{label} +(\S+)", said)[1] for label in ("Address", "Key"))
    add_hook_and_open_issue(gitea, repo, url, key)
    payload = lease(world, "triage", wait=30)["payload"]
    assert done(world, "forge") == ALL

    issue = {name: payload[name] for name in ("owner", "repo", "number")}
    assert world.call("forge.get_issue", issue, who="triage")["result"]["title"] == "It crashes"
    comment = issue | {"body": "On it."}
    world.approve(world.call("forge.add_comment", comment, who="triage")["approval"])
    assert gitea.api.get(f"/repos/{repo}/issues/1/comments").json() == []
    assert world.call("forge.add_comment", comment, who="triage")["status"] == "ok"
    assert gitea.api.get(f"/repos/{repo}/issues/1/comments").json()[0]["user"]["login"] == "wizard-bot"

    assert world.git("log", "-4", "--format=%an").split() == ["ada"] * 4
    assert "warning" not in world.cli("validate", check=0).stdout
    assert_nowhere(world, token, key)


def test_a_person_can_leave_halfway_and_carry_on(world, gitea):
    repo = gitea.create_repo()
    token = gitea.add_collaborator(repo, "wizard-bot")
    with Terminal(world, "connect", "gitea") as terminal:
        terminal.answer("Install the plugin gitea")
        terminal.answer("URL", "gitea.example.com")
        terminal.answer("URL", gitea.url)
        terminal.answer("account", "wizard-bot")
        terminal.expect(r"token \(hidden\): ")
        terminal.interrupt()
        assert terminal.finish() == 1
        assert "4 steps to go" in terminal.screen
    assert done(world, "gitea") == ["enable"]

    with Terminal(world, "connect", "gitea") as terminal:
        terminal.answer("token", SECRET)
        terminal.expect("refused the credential")
        terminal.answer("What now?")
        terminal.answer("token", token)
        terminal.answer("Agent (", "triage")
        terminal.answer("Make it?")
        terminal.answer("What is its job?", "Label new issues: bug, or question.")
        for question in ("Writes", "Wake it on", "Set up the webhook", "reach this controller"):
            terminal.answer(question)
        add_hook_and_open_issue(gitea, repo, *terminal.expect(r"Address +(\S+)\nKey +(\S+)\n").groups())
        assert terminal.finish() == 0
        assert token not in terminal.screen
        assert SECRET not in terminal.screen
    assert done(world, "gitea") == ALL
    assert world.api("GET", "/v1/me", who="triage").json()["prompt"].startswith("Label new issues: bug, or question.")
    assert lease(world, "triage")["event"] == "gitea.issue_opened"


def test_a_mailbox_takes_two_secrets_and_no_webhook(world):
    user = "desk@example.com"
    with contextlib.closing(Dovecot(Authority(), [user], SECRET)) as imap, contextlib.closing(Smtp(SECRET)) as smtp:
        imap.put(user, "From: ann@example.org\nSubject: Hello\n\nHi\n")
        place = ["--url", f"imap://127.0.0.1:{imap.port}", "--option", f"smtp=smtp://127.0.0.1:{smtp.port}"]
        secrets = ["--secret", "username", "--secret", "password", "--test"]
        said = world.cli("connect", "mail", *place, *secrets, stdin=f"{user}\nnot-the-password\n", check=1).stdout
        assert "refused the credential" in said
        world.cli("connect", "mail", *secrets, "--agent", "support", stdin=f"{user}\n{SECRET}\n", check=0)
        assert world.cli_json("connect", "mail")["done"]
        assert world.call("mail.list")["result"]["messages"][0]["subject"] == "Hello"
        assert world.call("mail.send", {"to": ["ann@example.org"], "subject": "Hi", "text": "Hi"})["status"] == "parked"

        take(world, "mail", "enable", options={"smtp": f"smtp://localhost:{smtp.port}"})
        assert done(world, "mail") == ["enable", "assign"]
    assert_nowhere(world, SECRET)


def test_an_mcp_servers_tools_are_reviewed_before_they_are_assigned(world):
    tools = [tool("search", annotations={"readOnlyHint": True}), tool("publish")]
    with contextlib.closing(HttpServer(tools)) as server, Terminal(world, "connect", "wiki") as terminal:
        server.admits = lambda request: request.headers.get("authorization") == f"Bearer {SECRET}"
        terminal.answer("Plugin", "mcp")
        terminal.answer("Its URL, or the command", server.url)
        terminal.answer("bearer token")
        terminal.answer("token (hidden)", SECRET)
        terminal.expect("offers 2 tools")
        terminal.answer("Accept these tools?", "y")
        terminal.answer("Agent (", "support")
        terminal.answer("Writes")
        assert terminal.finish() == 0
        assert done(world, "wiki") == ["enable", "credentials", "assign", "test"]
        assert [world.call(f"wiki.{name}")["status"] for name in ("search", "publish")] == ["ok", "parked"]


def test_a_command_is_enabled_only_once_an_admin_has_approved_it(world, tmp_path):
    command = shlex.join([sys.executable, mcp_server.__file__, str(tmp_path / "journal")])
    flags = ["--command", command, "--secret-env", "KEY", "--secret", "key", "--test"]
    assert "remit approve" in world.cli("connect", "tool", *flags, stdin=SECRET, check=3).stdout
    assert done(world, "tool") == ["credentials"]

    with Terminal(world, "connect", "tool") as terminal:
        terminal.answer("Approve these values?", "y")
        terminal.answer("Accept these tools?", "n")
        assert terminal.finish() == 3
    assert done(world, "tool") == ["enable", "credentials", "test"]
    assert steps(world, "tool")["assign"]["proposal"]["status"] == "open"
    assert "no actions yet" in world.cli("connect", "tool", "--agent", "support", check=1).stderr
    world.stop()
    assert SECRET not in world.log
