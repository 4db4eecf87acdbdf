"""What the catalogue's plugins send and select. Responses and deliveries are made up, in each vendor's shape."""

import base64
import json

import jsonschema_rs
import pytest

from remit.catalogue.index import Catalogue
from remit.errors import Invalid
from remit.targets.requests import build_request
from tests.catalogue.bundled_plugins import operations, plugin, woken_by

SYSTEMS = ["gitea", "github", "gitlab", "jira", "slack", "zammad"]
TEXTS = ["x", "agent/x", "a" * 40, "SHOP-1", "SHOP", "C1", "U1", "1.2", "1", "a@example.com"]


def sample(schema):
    """Values of which one should fit the schema."""
    if "enum" in schema or "const" in schema:
        return schema.get("enum") or [schema["const"]]
    if schema["type"] == "array":
        return [[item] for item in sample(schema["items"])]
    if schema["type"] == "object":
        return [{name: sample(inner)[0] for name, inner in schema.get("properties", {}).items()}]
    return {"integer": [1], "number": [1], "boolean": [True]}.get(str(schema["type"]), TEXTS)


def params_for(operation, names):
    schemas = operation.properties
    return {name: next(v for v in sample(schemas[name]) if jsonschema_rs.is_valid(schemas[name], v)) for name in names}


def request(action, **params):
    """The request, with any required parameter that is not given filled in."""
    name, _, action = action.partition(".")
    operation = operations(name)[action]
    needed = params_for(operation, operation.input_schema.get("required", ()))
    return build_request(operation, operation.checked(needed | params))


def sent(action, **params):
    return json.loads(request(action, **params).body)


def selected(action, body):
    name, _, action = action.partition(".")
    return operations(name)[action].spec.select.evaluate({"body": body})


@pytest.mark.parametrize("name", [listing.name for listing in Catalogue().search()])
def test_every_action_builds_a_request_with_and_without_its_optional_parameters(name):
    for action, operation in operations(name).items():
        assert operation.spec.description
        for params in ({}, params_for(operation, operation.properties)):
            assert "{" not in request(f"{name}.{action}", **params).path
    probe = operations(name)[plugin(name).probe]
    assert probe.read_only and probe.checked({}) == {}


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_delivery_of_another_kind_is_no_event(name):
    assert plugin(name).webhook and plugin(name).events
    for body in ({}, {"zen": "ping"}, {"type": "url_verification"}, {"action": "deleted"}, {"article": {}}):
        assert woken_by(name, body) == []


@pytest.mark.parametrize("name", SYSTEMS)
def test_only_the_actions_for_it_close_or_merge(name):
    for action, operation in operations(name).items():
        if not operation.read_only:
            made = request(f"{name}.{action}", **params_for(operation, operation.properties))
            assert not operation.open_ended
            assert not {"state", "state_id", "state_event", "closed"} & {p.name for p in operation.placements.values()}
            assert (b'"close' in made.body) == action.startswith("close_")
            assert made.path.endswith("/merge") == action.startswith("merge")
            assert (b'"transition"' in made.body) == (action == "transition_issue")


@pytest.mark.parametrize(
    ("name", "workflow"),
    [("gitea", "./.gitea/workflows/a.yml"), ("github", ".github/workflows/a.yml"), ("gitlab", ".gitlab-ci.yml")],
)
def test_files_are_written_only_to_an_agents_branch_and_never_as_a_workflow(name, workflow):
    for params in ({"branch": "main"}, {"branch": "agent/x\nmain"}, {"path": workflow}):
        with pytest.raises(Invalid):
            request(f"{name}.write_file", **params)


@pytest.mark.parametrize("action", ["add_comment", "create_issue", "update_issue", "create_merge_request"])
def test_gitlab_text_cannot_carry_a_quick_action(action):
    for text in ("/close", "Done.\n/merge\n", "a\r\n/CLOSE\r\nb", "a\n\r/\rclose", "/duplicate #1", "/move a/b"):
        with pytest.raises(Invalid, match="body"):
            request(f"gitlab.{action}", body=text)
    harmless = "Use /close there.\n/usr/bin/env fails\n// a comment\n/* another */"
    assert any(harmless in str(value) for value in sent(f"gitlab.{action}", body=harmless).values())


def test_gitlab_paths_are_single_segments():
    made = request("gitlab.read_file", project="acme/shop", path="src/a.py")
    assert made.path == "/api/v4/projects/acme%2Fshop/repository/files/src%2Fa.py?ref=HEAD"


def test_a_job_log_is_read_from_its_end():
    assert selected("gitlab.get_job_log", "one\ntwo") == "one\ntwo"
    assert selected("gitlab.get_job_log", "\n".join(map(str, range(1000)))).split() == list(map(str, range(700, 1000)))


def test_a_file_is_never_given_as_text_that_it_does_not_hold():
    def github(content, encoding="base64"):
        file = {"path": "a", "sha": "1", "size": 1, "encoding": encoding, "content": content.decode()}
        return selected("github.read_file", file).get("text")

    assert github(base64.encodebytes("é".encode() * 100)) == "é" * 100
    assert github(base64.encodebytes(b"caf\xe9")) is None
    assert github(b"", "none") is None


@pytest.mark.parametrize("action", ["post_message", "reply", "update_message"])
def test_slack_text_stays_text(action):
    assert sent(f"slack.{action}", text="<!channel> a&b")["text"] == "&lt;!channel&gt; a&amp;b"


def test_slack_mentions_only_those_named():
    assert sent("slack.post_message", text="Hi", mention=["U1", "W2"])["text"] == "<@U1> <@W2> Hi"


def test_jira_changes_only_the_fields_given():
    assert sent("jira.update_issue", description="b") == {"fields": {"description": "b"}}
    assert sent("jira.change_labels", remove=["b"]) == {"update": {"labels": [{"remove": "b"}]}}
    assert sent("jira.assign_issue", account_id=None) == {"accountId": None}


def test_a_zammad_reply_has_one_recipient():
    with pytest.raises(Invalid, match="to"):
        request("zammad.reply", to="eve@example.org, ada@example.com")
    assert sent("zammad.remove_tag", id=4, tag="late") == {"object": "Ticket", "o_id": 4, "item": "late"}


def test_null_and_missing_fields_still_give_a_small_result():
    issue = {"number": 1, "title": "t", "state": "open", "user": None, "labels": ["bug"], "comments": 0}
    assert selected("github.get_issue", issue | {"created_at": "", "html_url": ""})["assignees"] == []
    fields = {"summary": "s", "status": {"name": "Open"}, "issuetype": {"name": "Bug"}, "assignee": None, "created": ""}
    assert selected("jira.get_issue", {"key": "A-1", "fields": fields})["priority"] is None
    assert selected("jira.search_issues", {"issues": []}) == {"issues": [], "next_cursor": None}
    assert selected("slack.read_channel", {"messages": [{"ts": "1.2"}]})["messages"][0]["user"] is None
    note = {"id": 1, "author": None, "body": "b", "system": False, "created_at": "", "position": None}
    assert selected("gitlab.list_comments", [note])[0]["path"] is None


def github_comment(text, author):
    return {
        "action": "created",
        "issue": {"number": 1, "title": "t"},
        "comment": {"id": 5, "body": text, "html_url": "", "author_association": "NONE"},
        "repository": {"full_name": "acme/shop", "name": "shop", "owner": {"login": "acme"}},
        "sender": {"login": author},
    }


def gitlab_comment(text, author):
    return {
        "object_kind": "note",
        "object_attributes": {"id": 5, "note": text, "noteable_type": "MergeRequest", "system": False, "url": ""},
        "merge_request": {"iid": 1, "title": "t"},
        "project": {"path_with_namespace": "acme/shop"},
        "user": {"username": author},
    }


@pytest.mark.parametrize(("name", "delivery"), [("github", github_comment), ("gitlab", gitlab_comment)])
def test_an_agents_comment_on_a_forge_wakes_nobody_with_no_option_set(name, delivery):
    own = sent(f"{name}.add_comment", body="Done.")["body"]
    assert woken_by(name, delivery(own, "robot")) == []
    assert woken_by(name, delivery("By other means.", "Robot"), account="robot") == []
    [(event, payload)] = woken_by(name, delivery(f"> {own}\n\nAre you sure?", "ada"))
    assert (event, payload["number"], payload["sender"]) == ("comment_added", 1, "ada")


def test_jira_ignores_its_own_account_which_every_system_must_name():
    comment = {"id": "5", "body": "b", "author": {"accountId": "7:1", "displayName": "Robot"}}
    body = {"webhookEvent": "comment_created", "comment": comment, "issue": {"key": "A-1", "fields": {"summary": "s"}}}
    assert [len(woken_by("jira", body, account)) for account in ("7:1", "Robot", "Other")] == [0, 0, 1]
    assert plugin("jira").options["account"].default is None


def test_slack_wakes_for_people_and_not_for_apps_or_edits():
    event = {"type": "message", "channel_type": "im", "channel": "D1", "user": "U1", "ts": "1.2", "text": "Hi"}
    [(name, payload)] = woken_by("slack", {"event_id": "E1", "event": event})
    assert (name, payload["thread_ts"]) == ("direct_message", "1.2")
    for other in ({"bot_id": "B1"}, {"subtype": "message_changed"}):
        assert woken_by("slack", {"event_id": "E2", "event": event | other}) == []


def test_zammad_wakes_for_customers_and_not_for_what_an_agent_writes():
    ticket = {"id": 1, "number": "101", "title": "t", "state": "new", "group": {"name": "Users"}}
    for article in (sent("zammad.reply"), sent("zammad.add_note"), sent("zammad.create_ticket")["article"]):
        assert woken_by("zammad", {"ticket": ticket, "article": article | {"id": 5}}) == []
    [(name, _)] = woken_by("zammad", {"ticket": ticket, "article": {"id": 6, "sender": "Customer", "body": "Help"}})
    assert name == "customer_wrote"


def test_through_the_controller_a_200_can_fail_and_a_chat_leaves_only_its_usage(unstarted):
    world, target = unstarted, unstarted.target
    for name in ("openai", "anthropic", "slack"):
        world.cli("plugin", "install", name, check=0)
        world.deposit(name, "token", f"key-of-{name}", target.url)
        world.write({f"systems/{name}.yaml": f"plugin: {name}\nurl: {target.url}\n"})
    world.write({"agents/talker.yaml": "title: Talker\nowner: ben\nallow: [openai.*, anthropic.*, slack.*]\n"})
    world.start()

    def call(action, reply, **params):
        target.respond = lambda request: reply
        return world.call(action, params, who="talker")

    chat = {"model": "m", "messages": [{"role": "user", "content": "a private prompt"}]}
    reply = {"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": 31, "completion_tokens": 2}}
    assert call("openai.chat", reply, **chat, seed=1)["result"] == reply
    assert (target.requests[-1].path, target.requests[-1].json) == ("/chat/completions", chat | {"seed": 1})
    assert call("openai.chat", {"choices": [], "usage": None}, **chat)["status"] == "ok"
    assert call("openai.chat", {"error": {"message": "busy"}}, **chat)["status"] == "failed"
    assert call("anthropic.chat", {"content": [], "usage": {"input_tokens": 47}}, **chat)["status"] == "ok"
    asked = target.requests[-1]
    assert (asked.path, asked.headers["x-api-key"], asked.json["max_tokens"]) == (
        "/v1/messages",
        "key-of-anthropic",
        4096,
    )
    refused = call("slack.post_message", {"ok": False, "error": "channel_not_found"}, channel="#ops", text="Hi")
    assert (refused["status"], refused["result"]["error"]) == ("failed", "channel_not_found")

    record = json.dumps(world.record())
    assert '"input_tokens": 31' in record and '"input_tokens": 47' in record
    assert "a private prompt" not in record
