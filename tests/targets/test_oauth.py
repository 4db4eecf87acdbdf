"""OAuth 2 against a provider that rotates refresh tokens and ends the login if one is used twice."""

import asyncio
import base64
import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, unquote_plus

import pytest

from remit.config.loading import load_config
from remit.secrets.redaction import Redactor
from remit.store.opening import open_store
from remit.targets.oauth import OAuth
from tests.support.certificates import Authority
from tests.support.mcp_server import HttpServer, pinned, text, tool
from tests.support.postgres import replica
from tests.support.programs import eventually
from tests.support.target import Target

SECRETS = {"client_id": "the-client", "client_secret": "s3cret: +&/é-of-client", "refresh_token": "refresh-0-Zq81xw"}
ACTIONS = {"look": {"path": "/look"}, "write": {"method": "POST", "path": "/write"}}


class Provider:
    def __init__(self, tls=None):
        self.forms, self.issued = [], []
        self.refresh_token, self.access_token = SECRETS["refresh_token"], None
        self.rotates, self.life, self.delay = True, 3600, 0
        self._one_at_a_time = threading.Lock()
        self.http = Target(tls)
        self.http.respond = self._respond
        self.url = f"{self.http.url}/token"

    def admits(self, request):
        return request.headers.get("authorization") == f"Bearer {self.access_token}"

    def api(self, request):
        return {"tokens": self.issued} if self.admits(request) else (401, {})

    def _respond(self, request):
        time.sleep(self.delay)
        form = dict(parse_qsl(request.body.decode()))
        pair = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode()
        client = [*map(unquote_plus, pair.split(":"))] if pair else [form["client_id"], form.get("client_secret")]
        with self._one_at_a_time:
            self.forms.append(form)
            if client not in ([SECRETS["client_id"], SECRETS["client_secret"]], [SECRETS["client_id"], None]):
                return 401, {"error": "invalid_client", "error_description": f"who is {client}?"}
            if form["grant_type"] == "refresh_token" and form["refresh_token"] != self.refresh_token:
                self.refresh_token = None
                return 400, {"error": "invalid_grant", "error_description": f"{form['refresh_token']} is spent"}
            self.access_token = f"access-{len(self.forms)}-Kd93ma"
            answer = {"access_token": self.access_token}
            if self.rotates and "refresh_token" in form:
                self.refresh_token = answer["refresh_token"] = f"refresh-{len(self.forms)}-Zq81xw"
            self.issued += answer.values()
            return answer | {"token_type": "bearer", "expires_in": str(self.life)}


@pytest.fixture
def provider():
    made = Provider()
    with contextlib.closing(made.http):
        yield made


def connect(world, provider, url, plugin=None, secrets=SECRETS, name="crm", auth=None, **system):
    auth = {"type": "oauth2", "grant": "refresh_token"} if auth is None else {"type": "oauth2"} | auth
    world.write({f"plugins/{name}.yaml": (plugin or {"actions": ACTIONS}) | {"auth": auth}})
    world.write({f"systems/{name}.yaml": {"plugin": name, "url": url, "token_url": provider.url, **system}})
    world.write({"agents/bot.yaml": {"owner": "ben", "allow": ["*"]}})
    for secret, value in secrets.items():
        world.deposit(name, secret, value, url, provider.url)
    world.target.respond = provider.api
    return world


def burst(world, action="crm.look"):
    world.token("bot")
    with ThreadPoolExecutor(30) as pool:
        return {answer["status"] for answer in pool.map(lambda _: world.call(action, who="bot"), range(30))}


def test_thirty_calls_share_one_refresh_and_the_rotated_token_survives_a_crash(unstarted, provider):
    provider.delay = 0.2
    world = connect(unstarted, provider, unstarted.target.url).start()
    head = world.git("rev-parse", "HEAD")
    assert (burst(world), len(provider.forms)) == ({"ok"}, 1)
    provider.access_token, provider.delay = None, 0
    assert (burst(world), len(provider.forms)) == ({"ok"}, 2)

    world.restart(kill=True)
    assert world.call("crm.look", who="bot")["result"] == {"tokens": ["[redacted]"] * 4}
    assert len(provider.forms) == 2
    provider.access_token, provider.rotates = None, False
    assert world.call("crm.look", who="bot")["status"] == "ok"
    assert world.git("rev-parse", "HEAD") == head

    provider.access_token = None
    connect(world, provider, world.target.url, auth={"grant": "refresh_token", "scopes": ["a", "b"]}).apply()
    assert world.call("crm.look", who="bot")["status"] == "ok", "an answer without a refresh token kept the last one"
    assert provider.forms[-1] == {"grant_type": "refresh_token", "refresh_token": "refresh-2-Zq81xw", "scope": "a b"}
    state = b"".join(file.read_bytes() for file in world.state.rglob("*") if file.is_file()) + world.log.encode()
    assert [token for token in [*provider.issued, *SECRETS.values()] if token.encode() in state] == []


def test_a_write_is_not_repeated_after_a_401_and_a_lost_login_says_what_to_do(unstarted, provider):
    connect(unstarted, provider, unstarted.target.url)
    unstarted.write({"agents/bot.yaml": {"owner": "ben", "allow": ["crm.*"], "ask": [{"action": "crm.look"}]}})
    world = unstarted.start()
    assert world.call("crm.write", who="bot")["status"] == "ok"
    provider.access_token = provider.refresh_token = None
    assert world.call("crm.write", who="bot")["target_status"] == 401
    assert len(world.target.requests) == 2

    world.approve(world.call("crm.look", who="bot")["approval"])
    answer = world.call("crm.look", who="bot")
    assert answer["status"] == "failed"
    assert "(invalid_grant: [redacted] is spent); an operator must deposit a new refresh token" in answer["message"]
    provider.refresh_token = "refresh-new-Pq77"
    world.deposit("crm", "refresh_token", provider.refresh_token, world.target.url, provider.url)
    world.apply()
    assert world.call("crm.look", who="bot")["status"] == "ok", "the approval was not spent"


def test_client_credentials_renew_at_expiry_and_go_only_to_their_token_url(unstarted, provider):
    provider.life = 1
    url = unstarted.target.url
    connect(unstarted, provider, url, name="inbody", auth={"client_auth": "body"})
    connect(unstarted, provider, url, name="wrong", secrets=SECRETS | {"client_secret": "an-old-secret"}, auth={})
    world = connect(unstarted, provider, url, auth={"scopes": ["read"]}).start()
    eventually(lambda: world.call("crm.look", who="bot")["status"] == "ok" and len(provider.forms) == 2)
    assert provider.forms == [{"grant_type": "client_credentials", "scope": "read"}] * 2
    assert len({request.headers["authorization"] for request in world.target.requests}) == 2
    assert world.call("inbody.look", who="bot")["status"] == "ok"
    assert provider.forms[-1]["client_secret"] == SECRETS["client_secret"]
    message = world.call("wrong.look", who="bot")["message"]
    assert "invalid_client" in message
    assert "an-old-secret" not in message
    world.apply(
        {
            "systems/crm.yaml": {
                "plugin": "crm",
                "url": url,
                "token_url": f"{url}/elsewhere".replace("127.0.0.1", "localhost"),
            }
        }
    )
    assert "was not deposited for" in world.call("crm.look", who="bot")["message"]


def test_a_private_authority_is_trusted_only_through_ca_file(unstarted):
    authority = Authority()
    provider, api = Provider(authority.server_context), Target(authority.server_context)
    api.respond = provider.api
    with contextlib.closing(provider.http), contextlib.closing(api):
        unstarted.write(
            {"ours.pem": b"\xef\xbb\xbf" + authority.pem.replace(b"\n", b"\r\n"), "theirs.pem": Authority().pem}
        )
        connect(unstarted, provider, api.url, name="without", auth={})
        connect(unstarted, provider, api.url, name="other", auth={}, ca_file="theirs.pem")
        world = connect(unstarted, provider, api.url, auth={}, ca_file="ours.pem").start()
        for system in ("without", "other"):
            assert "certificate" in world.call(f"{system}.look", who="bot")["message"].lower()
        assert provider.http.requests == []
        assert world.call("crm.look", who="bot")["status"] == "ok"


def test_an_mcp_server_gets_tokens_too(unstarted, provider):
    tools = [tool("look", annotations={"readOnlyHint": True})]
    with contextlib.closing(HttpServer(tools)) as server:
        server.admits, server.call = provider.admits, lambda name, arguments: text(provider.access_token)
        world = connect(unstarted, provider, server.url, pinned(tools)).start()
        assert world.call("crm.look", who="bot")["result"] == text("[redacted]")
        provider.access_token = None
        assert (burst(world), len(provider.forms)) == ({"ok"}, 2)


def test_a_caller_that_gives_up_does_not_lose_the_rotated_token(unstarted, provider):
    provider.delay = 0.3
    connect(unstarted, provider, unstarted.target.url, auth={"grant": "refresh_token", "client_secret": ""})
    paths = ("remit.yaml", "plugins/crm.yaml", "systems/crm.yaml")
    system = load_config({path: unstarted.read(path).encode() for path in paths})[0].systems["crm"]

    async def run():
        async with open_store(unstarted.state) as store:
            first, later = (OAuth(system, SECRETS, Redactor([]), store) for _ in range(2))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(first.current(), 0.1)
            await first.close()
            later.refused(await later.current())
            assert (await later.current()).headers == {"Authorization": "Bearer access-2-Kd93ma"}
            await later.close()

    asyncio.run(run())


def test_two_controllers_on_postgresql_share_one_refresh(unstarted, provider, postgres):
    provider.delay = 0.3
    unstarted.database_options = ["--database", postgres.new_database()]
    world = connect(unstarted, provider, unstarted.target.url).start()
    world.token("bot")
    other = replica(world, "other").start()
    try:
        for refreshes in (1, 2):
            with ThreadPoolExecutor(2) as pool:
                assert list(pool.map(burst, [world, other])) == [{"ok"}, {"ok"}]
            assert len(provider.forms) == refreshes
            provider.access_token = None
    finally:
        other.stop(kill=True)
