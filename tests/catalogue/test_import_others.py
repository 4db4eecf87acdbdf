"""Covey manifests and lists of MCP servers."""

import json
import random

import pytest

from remit.catalogue.importing.importer import import_document
from remit.config.actions import Operation
from remit.config.yamlfile import read_yaml
from remit.errors import RemitError
from remit.targets.requests import build_request
from tests.catalogue.test_import_openapi import damaged, imported, plugin_of

COVEY = {
    "name": "desk",
    "prompt_doc": "Read first.\n\nThen reply.",
    "auth": {"format": "Token token={token}"},
    "actions": {
        "search": {"method": "GET", "path": "/search?q={q}", "scope": "read"},
        "reply": {
            "method": "POST",
            "path": "/tickets/{id}/replies",
            "subject_when": [{"param": "internal", "equals": False, "subject": "reply_external"}],
        },
    },
    "webhook": {
        "signature": "hmac-sha1",
        "title_field": "ticket.title",
        "ignore_when": [{"field": "article.by-agent", "equals": "true"}],
    },
    "probe": {"path": "/users/me"},
    "poll": {"": {"path": "/tickets?state=new", "items_field": "data.tickets", "signature_field": "updated"}},
}
CANARY = "hunter-two"
SERVERS = {
    "mcpServers": {
        "Git Hub": {"command": "npx", "args": ["-y", "srv"], "env": {"GH": CANARY, "LOG_LEVEL": "info"}, "cwd": "/"},
        "docs": {"url": "https://mcp.example.com/mcp", "headers": {"Authorization": f"Bearer {CANARY}"}},
        "search": {"url": f"https://mcp.example.com/mcp?apiKey={CANARY}", "disabled": True},
    }
}


def test_covey_actions_take_further_parameters():
    plugin = plugin_of(imported(COVEY))
    search, reply = (Operation(name, plugin.actions[name], plugin) for name in ("search", "reply"))
    assert build_request(search, search.checked({"q": "a&b", "limit": 2})).path == "/search?q=a%26b&limit=2"
    sent = build_request(reply, reply.checked({"id": 7, "text": "Hi"}))
    assert (sent.path, json.loads(sent.body)) == ("/tickets/7/replies", {"text": "Hi"})
    assert (plugin.auth.value, plugin.actions[plugin.probe].path) == ("Token token={token}", "/users/me")
    assert plugin.description == COVEY["prompt_doc"]


def test_covey_webhooks_and_polls_become_events():
    events = plugin_of(imported(COVEY)).events
    bodies = [{}, {"article": {"by-agent": False}}, {"article": {"by-agent": True}}, {"article": {"by-agent": "true"}}]
    assert [events["delivery"].when.holds({"body": body}) for body in bodies] == [True, True, False, False]
    assert events["delivery"].title.evaluate({"body": {"ticket": {"title": "Help"}}}) == "Help"
    assert events["work"].poll.items.evaluate({"body": {"data": {"tickets": [1]}}}) == [1]
    assert events["work"].id.evaluate({"body": {"id": 4, "updated": "noon"}}) == "4@noon"


def test_what_covey_has_and_remit_lacks_is_listed():
    report = imported(COVEY | {"webhook": {"id_field": "id"}})
    notes = {note.where: note.what for note in report.notes}
    assert "params.internal == false" in notes["actions.reply"]
    assert "signed" in notes["webhook"]
    assert "search" in notes["scope read"]


def test_each_mcp_server_gets_a_plugin_and_a_system_without_its_secrets():
    report = import_document(json.dumps(SERVERS).encode())
    files = {path: read_yaml(text.encode()).value for path, text in report.files.items()}
    assert CANARY not in repr(report)
    assert files["systems/git-hub.yaml"] == {
        "plugin": "git-hub",
        "command": ["npx", "-y", "srv"],
        "env": {"GH": "{gh}", "LOG_LEVEL": "info"},
    }
    assert files["plugins/docs.yaml"]["auth"]["value"] == "Bearer {token}"
    assert files["plugins/search.yaml"]["auth"] == {"type": "query", "name": "apiKey", "value": "{token}"}
    assert files["systems/search.yaml"]["enabled"] is False
    assert "remit secret set git-hub gh" in report.next_steps[0]
    assert [note.what for note in report.notes] == ["`cwd` is left out"]


@pytest.mark.parametrize(
    "server",
    [
        {"command": "srv", "args": ["--api-key", CANARY]},
        {"command": "srv", "args": [f"--token={CANARY}"]},
        {"command": f"srv --password {CANARY}"},
        {"command": "srv", "args": [f"postgresql://ada:{CANARY}@db/main"]},
        {"command": "srv", "args": ["--header", f"Authorization: Bearer {CANARY}"]},
        {"command": "docker", "args": ["run", "-e", f"API_TOKEN={CANARY}", "image"]},
        {"url": f"https://ada:{CANARY}@mcp.example.com/"},
        {"url": f"https://mcp.example.com/{CANARY}9f8e7d6c5b4a39281706f5e4/mcp"},
    ],
)
def test_a_server_with_a_credential_where_no_secret_can_stand_is_skipped(server):
    report = import_document(json.dumps({"mcpServers": {"odd": server, "fine": {"command": "srv"}}}).encode())
    assert [each.where for each in report.skipped] == ["odd"]
    assert CANARY not in repr(report)


def test_a_variable_passed_on_to_a_container_is_no_credential():
    server = {"command": "docker", "args": ["run", "-e", "API_TOKEN", "image"], "env": {"API_TOKEN": CANARY}}
    assert "{api-token}" in imported({"mcpServers": {"x": server}}).files["systems/trees.yaml"]


@pytest.mark.parametrize("document", [COVEY, SERVERS], ids=["covey", "mcp"])
def test_a_damaged_file_imports_or_gives_a_clear_error(document):
    done = 0
    for seed in range(300):
        try:
            done += bool(import_document(damaged(document, random.Random(seed)), "trees").files)
        except RemitError as error:
            assert str(error)
    assert done > 150
