import hmac
import json
import time
from pathlib import Path
from urllib.parse import urlencode

from tests.support.events import KEY, deliver, drain, lease, reply, signed
from tests.support.programs import eventually
from tests.support.world import SECRET

CATALOGUE = Path(__file__).parents[2] / "catalogue"


def state(world, system="helpdesk"):
    return world.api("GET", f"/v1/hooks/{system}").json()


def test_a_delivery_wakes_once_also_when_redelivered_after_a_crash(hooked):
    body = b'{"type" : "reply","author":"kim",\n "ticket":{"title":"\\u001B[2J \xf0\x9f\x8e\x89 \\u0000"}}'
    assert deliver(hooked, body).json() == {"status": "accepted", "events": ["helpdesk.customer_replied"], "wakeups": 1}
    hooked.restart(kill=True)
    again = deliver(hooked, body, headers={"X-GitHub-Delivery": "another"})
    assert (again.status_code, again.json()["status"]) == (200, "duplicate")
    assert "\x1b" not in hooked.cli("wakeup", "list", check=0).stdout
    [wakeup] = drain(hooked)
    assert (wakeup["event"], wakeup["payload"]) == ("helpdesk.customer_replied", json.loads(body))
    assert wakeup["title"].startswith("\x1b[2J 🎉")
    assert deliver(hooked, body).json()["status"] == "duplicate"
    assert lease(hooked) is None


def test_what_is_not_signed_is_refused_and_stores_nothing(world):
    body, url = json.dumps(reply()).encode(), f"{world.url}/hooks/helpdesk"
    keyless = deliver(world, body, key="")
    assert (keyless.status_code, "remit secret set helpdesk webhook" in keyless.text) == (401, True)
    world.deposit("helpdesk", "webhook", KEY, world.target.url)
    world.apply()
    world.token("support")
    before = world.record(events=True)
    assert world.http.post(url, content=body).status_code == 401
    assert world.http.post(url, content=body + b" ", headers=signed(body)).status_code == 401
    assert deliver(world, body, key="another").status_code == 401
    assert deliver(world, body, system="nowhere").status_code == 404
    assert deliver(world, b" " * (4 * 2**20 + 1)).status_code == 413
    assert deliver(world, b"[" * 300 + b"]" * 300).status_code == 422
    assert deliver(world, body, headers={"Content-Encoding": "gzip", "Connection": "close"}).status_code == 422
    assert (lease(world), world.record(events=True), state(world)["last_delivery"]) == (None, before, None)

    deliver(world, body, key="another")
    assert "does not match" in state(world)["last_refusal"]["reason"]
    assert deliver(world, b"Hello, World!").json()["status"] == "ignored"
    assert (state(world)["last_delivery"]["current_key"], state(world)["last_refusal"]) == (True, None)
    world.deposit("helpdesk", "webhook", "a-new-key", world.target.url)
    world.apply()
    assert state(world)["last_delivery"]["current_key"] is False
    assert [deliver(world, body, key=key).status_code for key in (KEY, "a-new-key")] == [401, 200]
    world.apply({"systems/helpdesk.yaml": world.read("systems/helpdesk.yaml") + "enabled: false\n"})
    assert deliver(world, reply("Later"), key="a-new-key").status_code == 503


def test_the_plugin_decides_whether_and_wake_on_for_whom(hooked):
    urgent = {"wake_on": [{"event": "helpdesk.*", "when": "payload.priority > 2"}]}
    hooked.apply({"agents/urgent.yaml": urgent, "agents/deaf.yaml": {"title": "Deaf"}})
    assert deliver(hooked, reply(author="remit")).json()["status"] == "ignored"
    assert deliver(hooked, reply("Low", priority=1)).json()["wakeups"] == 1
    assert deliver(hooked, reply("High", priority=3)).json()["wakeups"] == 2
    assert deliver(hooked, {"type": "reply", "author": "kim"}).json()["wakeups"] == 1
    assert [problem.partition(" could not")[0] for problem in state(hooked)["last_delivery"]["problems"]] == [
        "`title` of helpdesk.customer_replied",
        "`when` in urgent's wake_on",
    ]
    form = urlencode({"payload": json.dumps(reply("Form"))}).encode()
    deliver(hooked, form, headers={"Content-Type": "application/x-www-form-urlencoded"})
    deliver(hooked, b"\xef\xbb\xbf" + json.dumps(reply("Cut \ud83c")).encode())
    deliver(hooked, json.dumps(reply("Two\nlines", score=float("nan"), big=2**70)).replace("\\n", "\n").encode())
    titles = {agent: [wakeup["title"] for wakeup in drain(hooked, agent)] for agent in ("support", "urgent", "deaf")}
    assert titles == {
        "support": ["Low", "High", "helpdesk.customer_replied", "Form", "Cut \ufffd", "Two\nlines"],
        "urgent": ["High"],
        "deaf": [],
    }


def test_unsigned_headers_cannot_make_old_content_new(hooked):
    plugin = hooked.read("plugins/helpdesk.yaml") + "    id: headers['x-github-delivery']\n"
    hooked.apply({"plugins/helpdesk.yaml": plugin})
    sent = [(reply(), "1"), (reply(), "2"), (reply("Reworded"), "1"), (reply("Other"), "3")]
    statuses = [deliver(hooked, body, headers={"X-GitHub-Delivery": id_}).json()["status"] for body, id_ in sent]
    assert statuses == ["accepted", "duplicate", "duplicate", "accepted"]


def test_promise_3_no_secret_in_a_payload_is_stored_or_handed_on(hooked):
    other = "another-systems-token-41"
    hooked.deposit("second", "token", other, "http://127.0.0.1:9")
    hooked.apply({"systems/second.yaml": "plugin: helpdesk\nurl: http://127.0.0.1:9\n"})
    deliver(hooked, reply(f"Use {SECRET}", secret=KEY, pasted=[other]))
    [wakeup] = drain(hooked)
    assert wakeup["payload"] == reply("Use [redacted]", secret="[redacted]", pasted=["[redacted]"])
    assert wakeup["title"] == "Use [redacted]"
    stored = b"".join(file.read_bytes() for file in hooked.state.iterdir() if file.is_file())
    assert not any(secret.encode() in stored for secret in (SECRET, KEY, other))


def test_slack_gets_its_challenge_back_and_its_retries_wake_once(unstarted):
    world = unstarted
    world.write({"plugins/slack.yaml": (CATALOGUE / "slack/1.0.0.yaml").read_bytes()})
    world.write({"systems/slack.yaml": {"plugin": "slack", "url": world.target.url}})
    world.write({"agents/chat.yaml": {"wake_on": ["slack.mentioned"]}})
    world.deposit("slack", "webhook", KEY, world.target.url)
    world.start()

    def send(value, age=0, key=KEY):
        body, at = json.dumps(value).encode(), int(time.time()) - age
        signature = hmac.digest(key.encode(), f"v0:{at}:".encode() + body, "sha256").hex()
        headers = {"X-Slack-Request-Timestamp": str(at), "X-Slack-Signature": f"v0={signature}"}
        return world.http.post(f"{world.url}/hooks/slack", content=body, headers=headers)

    check = {"type": "url_verification", "challenge": "3eZbrw1a"}
    assert send(check, key="another").status_code == 401
    assert send(check).json() == {"challenge": "3eZbrw1a"}
    assert state(world, "slack")["last_delivery"]
    mention = {"event_id": "Ev1", "event": {"type": "app_mention", "channel": "C1", "ts": "1.1", "text": "Hi"}}
    assert [send(mention, age).status_code for age in (60, 0, 600)] == [200, 200, 401]
    assert [wakeup["payload"]["text"] for wakeup in drain(world, "chat")] == ["Hi"]


def test_the_forges_push_hook_makes_the_controller_look_at_the_branch(unstarted):
    unstarted.deposit("remit", "webhook", KEY, "remit")
    world = unstarted.start()
    head = world.commit({"agents/new.yaml": {"title": "New"}})
    assert deliver(world, {"ref": "refs/heads/main"}, "remit", key="another").status_code == 401
    assert world.api("GET", "/v1/status").json()["active"] != head
    assert deliver(world, {"ref": "refs/heads/main"}, "remit").status_code == 200
    eventually(lambda: world.api("GET", "/v1/status").json()["active"] == head)
    assert world.http.post(f"{world.url}/hooks/remit", headers={"X-Gitlab-Token": KEY}).status_code == 200


def test_a_real_gitea_webhook_wakes_an_agent_once(unstarted, gitea):
    world, repo = unstarted, gitea.create_repo()
    world.write({"plugins/gitea.yaml": (CATALOGUE / "gitea/1.0.0.yaml").read_bytes()})
    world.write({"systems/forge.yaml": {"plugin": "gitea", "url": gitea.url}})
    world.write({"agents/triage.yaml": {"allow": ["forge.add_comment"], "wake_on": ["forge.*"]}})
    world.deposit("forge", "token", gitea.token, gitea.url)
    world.deposit("forge", "webhook", KEY, gitea.url)
    world.start()
    # Gitea's API cannot redeliver, so a second hook keeps a copy of what it sends.
    for url in (f"{world.url}/hooks/forge", world.target.url):
        hook = {"url": url, "content_type": "json", "secret": KEY}
        wanted = {"type": "gitea", "active": True, "events": ["issues", "issue_comment"], "config": hook}
        gitea.api.post(f"/repos/{repo}/hooks", json=wanted).raise_for_status()
    gitea.api.post(f"/repos/{repo}/issues", json={"title": "It crashes 🎉", "body": "<b>"}).raise_for_status()
    eventually(lambda: world.target.requests and state(world, "forge")["last_delivery"])

    world.restart(kill=True)
    copy = world.target.requests[0]
    headers = {name: value for name, value in copy.headers.items() if name != "host"}
    assert world.http.post(f"{world.url}/hooks/forge", content=copy.body, headers=headers).status_code == 200
    [wakeup] = drain(world, "triage")
    assert (wakeup["event"], wakeup["title"]) == ("forge.issue_opened", f"{repo}#1: It crashes 🎉")

    issue = {name: wakeup["payload"][name] for name in ("owner", "repo", "number")}
    assert world.call("forge.add_comment", issue | {"body": "Looking."}, who="triage")["status"] == "ok"
    eventually(lambda: world.record(events=True, action="webhook", status="ignored"))
    assert lease(world, "triage") is None
