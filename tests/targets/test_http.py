import base64
import gzip
import json
import time
from urllib.parse import quote

import pytest

from tests.support.programs import free_port
from tests.support.target import Target
from tests.support.world import SECRET

ACTIONS = {
    "get": {"path": "/get"},
    "post": {"method": "POST", "path": "/post", "failed_when": "body.ok == false", "select": "body.items.map(i, i.id)"},
    "small": {"path": "/small", "max_result": "100B"},
    "slow": {"path": "/slow", "timeout": "200ms"},
}


def add_system(world, name, url, auth=None, **secrets):
    world.write({f"plugins/{name}.yaml": {"auth": auth or {"type": "none"}, "actions": ACTIONS}})
    world.write({f"systems/{name}.yaml": {"plugin": name, "url": url}, "agents/any.yaml": 'allow: ["*"]'})
    for secret, value in secrets.items():
        world.deposit(name, secret, value, url)


@pytest.fixture
def api(unstarted):
    add_system(
        unstarted, "s", unstarted.target.url, {"type": "header", "name": "Api-Key", "value": "{key}"}, key=SECRET
    )
    return unstarted.start()


def answer_to(world, reply, action="s.get"):
    world.target.respond = reply if callable(reply) else lambda request: reply
    return world.call(action, who="any")


def test_each_kind_of_auth_reaches_the_target_and_never_comes_back(unstarted):
    url = unstarted.target.url
    add_system(unstarted, "q", url, {"type": "query", "name": "key", "value": "{key}"}, key=SECRET)
    add_system(unstarted, "b", url, {"type": "basic"}, username="robot-account", password="pass-word-1")
    add_system(unstarted, "n", url)
    world = unstarted.start()

    def echo(request):
        return [request.path, request.headers.get("authorization"), "robot-account"]

    assert answer_to(world, echo, "q.get")["result"] == ["/get?key=[redacted]", None, "robot-account"]
    assert answer_to(world, echo, "b.get")["result"] == ["/get", "Basic [redacted]", "robot-account"]
    assert answer_to(world, echo, "n.get")["result"] == ["/get", None, "robot-account"]
    query, basic, _ = world.target.requests
    assert query.path == f"/get?key={quote(SECRET, safe='')}"
    assert base64.b64decode(basic.headers["authorization"][6:]) == b"robot-account:pass-word-1"


def test_results_are_judged_selected_and_cut(api):
    assert answer_to(api, {"ok": True, "items": [{"id": 1}, {"id": 2}]}, "s.post")["result"] == [1, 2]
    failed = answer_to(api, {"ok": False, "error": "no"}, "s.post")
    assert (failed["status"], failed["target_status"], failed["result"]["error"]) == ("failed", 200, "no")
    assert answer_to(api, {"ok": True}, "s.post")["result"] == {"ok": True}
    refused = answer_to(api, (404, {"error": "gone"}))
    assert (refused["status"], refused["target_status"], refused["result"]) == ("failed", 404, {"error": "gone"})
    assert answer_to(api, (200, [], {"Link": "</get?page=2>; rel=next", "Set-Cookie": "s=1"}))["headers"] == {
        "Link": "</get?page=2>; rel=next"
    }
    assert answer_to(api, (200, b"caf\xe9", {"Content-Type": "text/plain; charset=latin-1"}))["result"] == "café"
    assert answer_to(api, (200, b"\x89PNG\xff", {"Content-Type": "image/png"}))["result"]["base64"] == "iVBOR/8="
    assert answer_to(api, (200, b'{"n": 123456789012345678901234567890}'))["result"] == {
        "n": 123456789012345678901234567890
    }
    assert answer_to(api, (204, b""))["result"] is None
    cut = answer_to(api, "é" * 500, "s.small")
    assert cut["truncated"] and cut["result"].startswith("é" * 50 + "\n[cut")


def test_an_echoed_secret_is_redacted_in_every_spelling_before_the_cut(api):
    raw = SECRET.encode()
    spellings = [SECRET, base64.b64encode(b"x" + raw).decode(), quote(SECRET, safe=""), raw.hex()]
    assert all("[redacted]" in text for text in answer_to(api, spellings)["result"])
    escaped = json.dumps(SECRET).replace("/", "\\/").replace("&", "\\u0026").encode()
    assert answer_to(api, (500, b'{"bad": %s}' % escaped))["result"] == {"bad": "[redacted]"}
    assert answer_to(api, (200, gzip.compress(raw), {"Content-Encoding": "gzip"}))["result"] == "[redacted]"
    assert (
        answer_to(api, (200, SECRET.encode("utf-16"), {"Content-Type": "text/plain; charset=utf-16"}))["result"]
        == "[redacted]"
    )
    assert answer_to(api, (200, {}, {"Link": SECRET}))["headers"] == {"Link": "[redacted]"}
    assert "canary" not in answer_to(api, "x" * 90 + SECRET + "y" * 99, "s.small")["result"]

    def drip(request):
        request.handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for piece in (b"a " + raw[:9], raw[9:] + b" z", b""):
            time.sleep(0.05)
            request.handler.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    assert answer_to(api, drip)["result"] == "a [redacted] z"


def test_a_credential_follows_a_redirect_only_for_a_read_within_the_origin(api):
    other = Target()
    for location in (f"{other.url}/x", other.url.removeprefix("http:"), f"{api.target.url}@{other.url[7:]}/"):
        moved = answer_to(api, (302, b"", {"Location": location}))
        assert (moved["status"], moved["headers"]["Location"]) == ("failed", location)
    other.close()
    assert other.requests == []
    assert (
        answer_to(api, lambda r: (301, b"", {"Location": "/new"}) if r.path == "/get" else "here")["result"] == "here"
    )
    assert api.target.requests[-1].headers["api-key"] == SECRET
    assert answer_to(api, (302, b"", {"Location": "/get"}))["status"] == "failed"
    api.target.requests.clear()
    assert answer_to(api, (307, b"", {"Location": "/again"}), "s.post")["status"] == "failed"
    assert len(api.target.requests) == 1


def test_a_target_that_is_away_stalls_or_floods_gets_a_clear_answer(api):
    add_system(api, "gone", f"http://127.0.0.1:{free_port()}", {"type": "query", "name": "k", "value": "{k}"}, k=SECRET)
    api.apply()
    away = api.call("gone.post", who="any")
    assert (away["status"], "refused" in away["message"], "canary" in away["message"]) == ("failed", True, False)
    assert answer_to(api, lambda request: time.sleep(1), "s.slow")["status"] == "unknown"
    bomb = (200, gzip.compress(b"0" * 40 * 2**20, 1), {"Content-Encoding": "gzip"})
    assert "REMIT_LIMIT_RESPONSE_BYTES" in answer_to(api, bomb)["message"]
    assert answer_to(api, bomb, "s.post")["status"] == "ok"


def test_an_odd_answer_to_a_write_is_still_a_known_outcome(api):
    odd = {"Location": "/café", "Content-Type": 'application/json; name="é"', "X-Page": "2"}
    created = answer_to(api, (201, {"ok": True}, odd), "s.post")
    assert (created["result"], created["headers"]["X-Page"]) == ({"ok": True}, "2")
    assert "not ASCII" in created["headers"]["Location"]
    assert answer_to(api, (302, {}, odd))["target_status"] == 302
    assert answer_to(api, (200, b"+2AA-", {"Content-Type": "text/plain; charset=utf-7"}), "s.post")["status"] == "ok"
    for depth in (400, 1000):
        deep = answer_to(api, (200, b"[" * depth + json.dumps(SECRET).encode() + b"]" * depth), "s.post")
        assert deep["result"].strip("[]") == '"[redacted]"'
    latin = (200, '{"ok": false, "why": "é"}'.encode("latin-1"), {"Content-Type": "application/json; charset=latin-1"})
    failed = answer_to(api, latin, "s.post")
    assert (failed["status"], failed["result"]["why"]) == ("failed", "é")
