"""The four plugin routes are equal: the same tests pass for each.

Each route gives the system `desk` a write that takes a text, and a read whose answer holds the system's secret.
"""

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.support.certificates import Authority
from tests.support.mail import Dovecot, Smtp
from tests.support.mcp_server import HttpServer, pinned, text, tool
from tests.support.world import SECRET, World

ECHO = f"The key is {SECRET}"


@dataclass
class Route:
    write: str
    text: str
    """The write's parameter that takes any text."""
    other_params: dict
    read: str
    written: Callable[[], list[str]]
    world: World = None

    def send(self, words, who="bot"):
        return self.world.call(self.write, self.other_params | {self.text: words}, who=who)


def system_at(world, plugin, url):
    world.write({"systems/desk.yaml": {"plugin": plugin, "url": url}})
    world.deposit("desk", "token", SECRET, url)


def posted(world, key):
    return lambda: [request.json[key] for request in world.target.requests if request.method == "POST"]


def built_in(world, stack):
    dovecot = stack.enter_context(contextlib.closing(Dovecot(Authority(), ["desk@example.com"], SECRET)))
    smtp = stack.enter_context(contextlib.closing(Smtp(SECRET)))
    dovecot.put("desk@example.com", f"Subject: {ECHO}\n\n.")
    urls = f"imap://127.0.0.1:{dovecot.port}", f"smtp://127.0.0.1:{smtp.port}"
    world.write({"systems/desk.yaml": {"plugin": "mail", "url": urls[0], "options": {"smtp": urls[1]}}})
    world.deposit("desk", "username", "desk@example.com", *urls)
    world.deposit("desk", "password", SECRET, *urls)

    def written():
        return [envelope.content.decode().splitlines()[-1] for envelope in smtp.envelopes]

    return Route("desk.send", "text", {"to": ["ann@example.org"], "subject": "Hi"}, "desk.list", written)


def catalogue(world, stack):
    world.cli("plugin", "install", "gitea", check=0)
    system_at(world, "gitea", world.target.url)
    world.target.respond = lambda request: {"login": "desk", "full_name": ECHO}
    return Route("desk.create_issue", "title", {"owner": "a", "repo": "b"}, "desk.whoami", posted(world, "title"))


def manifest(world, stack):
    note = {"method": "POST", "path": "/notes", "params": {"words": {"type": "string"}}, "required": ["words"]}
    auth = {"type": "header", "value": "Bearer {token}"}
    world.write({"plugins/notes.yaml": {"auth": auth, "actions": {"note": note, "look": {"path": "/"}}}})
    system_at(world, "notes", world.target.url)
    world.target.respond = lambda request: {"said": ECHO}
    return Route("desk.note", "words", {}, "desk.look", posted(world, "words"))


def mcp(world, stack):
    tools = [tool("note", {"words": {"type": "string"}}), tool("look", annotations={"readOnlyHint": True})]
    server = stack.enter_context(contextlib.closing(HttpServer(tools)))
    server.call = lambda name, arguments: text(ECHO)
    world.write({"plugins/notes.yaml": pinned(tools, auth={"type": "header", "value": "Bearer {token}"})})
    system_at(world, "notes", server.url)
    return Route("desk.note", "words", {}, "desk.look", lambda: [sent["words"] for _, sent in server.calls if sent])


@pytest.fixture(scope="module", params=[built_in, catalogue, manifest, mcp])
def route(request, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        world = stack.enter_context(contextlib.closing(World(tmp_path_factory.mktemp("route"))))
        made = request.param(world, stack)
        rules = {
            effect: [
                {"action": made.write, "when": f'has(params.{made.text}) && params.{made.text}.startsWith("{effect}")'}
            ]
            for effect in ("ask", "deny")
        }
        world.write({"agents/bot.yaml": {"owner": "ben", "allow": [made.write, made.read], **rules}})
        made.world = world.start()
        yield made
        assert "Traceback" not in world.log


def test_a_granted_action_is_listed_and_runs(route):
    actions = route.world.api("GET", "/v1/actions", who="bot").json()["actions"]
    listed = {action["name"]: action["read_only"] for action in actions if action["name"].startswith("desk.")}
    assert listed == {route.write: False, route.read: True}
    assert route.send("granted")["status"] == "ok"
    assert route.written().count("granted") == 1


def test_a_call_without_a_grant_or_under_a_deny_is_not_sent(route):
    before = route.written()
    assert route.send("ungranted", who="support")["status"] == route.send("deny this")["status"] == "denied"
    assert route.written() == before


def test_a_parked_call_runs_once_with_the_approved_values(route):
    before = route.written()
    approval = route.send("ask first")["approval"]
    assert route.world.api("GET", f"/v1/inbox/{approval}").json()["params"][route.text] == "ask first"
    assert route.written() == before
    route.world.approve(approval)
    assert [route.send(words)["status"] for words in ("ask other", "ask first", "ask first")] == [
        "parked",
        "ok",
        "parked",
    ]
    assert route.written() == [*before, "ask first"]


def test_wrong_and_unknown_parameters_are_named_and_not_sent(route):
    before = route.written()
    answer = route.world.call(route.write, route.other_params | {route.text: 7, "colour": "red"}, who="bot")
    assert (answer["status"], set(answer["parameters"])) == ("invalid", {route.text, "colour"})
    assert route.written() == before


def test_the_secret_is_redacted_and_kept_nowhere(route):
    world = route.world
    assert "The key is [redacted]" in json.dumps(world.call(route.read, who="bot")["result"])
    assert SECRET not in world.log + json.dumps(world.record())
    assert not any(SECRET.encode() in file.read_bytes() for file in world.state.rglob("*") if file.is_file())


def test_each_call_is_recorded_with_its_values_and_outcome(route):
    route.send("recorded")
    route.send("deny recorded")
    entries = route.world.record(agent="bot")
    statuses = {(entry.get("params") or {}).get(route.text): entry["status"] for entry in entries}
    assert (statuses["recorded"], statuses["deny recorded"]) == ("ok", "denied")
    route.world.cli("log", "verify", check=0)
