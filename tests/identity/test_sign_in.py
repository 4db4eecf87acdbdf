import base64
import hashlib
import time
from contextlib import ExitStack

import httpx

from tests.support.issuer import AUDIENCE, bearing, settings_with
from tests.support.postgres import replica

ADA = {"sub": "u1", "email": "ada@example.com", "email_verified": True}
OPERATORS = {"ada": {"email": "ada@example.com"}, "ben": {"sub": "u2"}}


def offering(issuer, **more):
    return settings_with(sso={"issuer": issuer.url, "client_id": "remit", "operators": OPERATORS} | more)


def attempt(world, issuer, claims=ADA, **answer):
    """The request that finishes a sign-in in which the provider says this, and what the provider was sent."""
    begun = world.api("POST", "/v1/sso/begin", who=None, json={"port": 1234}).json()
    query = httpx.URL(begun["url"]).params
    id_token = issuer.jwt(**{"aud": "remit", "nonce": query["nonce"]} | claims)
    issuer.answers["/token"] = {"id_token": id_token, "access_token": "opaque"}
    return {"ticket": begun["ticket"], "answer": {"code": "c", "state": query["state"]} | answer}, query


def finish(world, request):
    return world.api("POST", "/v1/sso/finish", who=None, json=request)


def test_a_sign_in_gives_a_short_lived_token_once(unstarted, issuer):
    unstarted.write(offering(issuer, session="1h"))
    world = unstarted.start()
    request, query = attempt(world, issuer)
    made = finish(world.restart(), request).json()
    assert bearing(world, made["token"], "GET", "/v1/whoami").json() == {"kind": "operator", "name": "ada"}
    assert made["expires"][:16] <= time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() + 3600))
    assert "was used" in finish(world, request).text

    _, headers, form = next(asked for asked in issuer.asked if asked[0] == "/token")
    challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
    assert (query["code_challenge"], query["code_challenge_method"]) == (challenge.decode(), "S256")
    assert form["redirect_uri"] == query["redirect_uri"] == f"{world.url}/sso/callback"
    assert "Authorization" not in headers

    ben = finish(world, attempt(world, issuer, {"sub": "u2"})[0]).json()["token"]
    world.apply(offering(issuer, operators={"ben": OPERATORS["ben"]}))
    assert [bearing(world, token, "GET", "/v1/inbox").status_code for token in (made["token"], ben)] == [401, 200]


def test_replicas_share_sign_ins_jwts_and_their_end(unstarted, issuer, postgres):
    agents = [{"agent": "support", "claims": {"sub": "runner"}}]
    settings = offering(issuer)
    settings["remit.yaml"]["workloads"] = {"ci": {"issuer": issuer.url, "audience": AUDIENCE, "agents": agents}}
    unstarted.write(settings)
    unstarted.database_options = ["--database", postgres.new_database()]
    one, token = unstarted.start(), issuer.jwt()
    with ExitStack() as stack:
        other = replica(one, "other")
        stack.callback(other.stop, kill=True)
        request = attempt(one, issuer)[0]
        assert finish(other.start(), request).json()["name"] == "ada"
        assert "was used" in finish(one, request).text
        assert [bearing(each, token).status_code for each in (one, other)] == [200, 200]
        one.apply(offering(issuer))
        assert bearing(other, token).status_code == 401


def test_an_answer_that_does_not_fit_signs_nobody_in(unstarted, issuer):
    world = unstarted.start()
    assert "add `sso`" in world.cli("login", "--sso", world.url, who=None, check=1).stderr
    world.apply(offering(issuer))
    for claims, answer, said in [
        (ADA, {"state": "1234.other"}, "another sign-in"),
        (ADA, {"state": "é"}, "another sign-in"),
        (ADA, {"iss": "https://other.example"}, "another sign-in"),
        (ADA, {"code": "", "error": "access_denied"}, "access_denied"),
        (ADA | {"nonce": "other"}, {}, "another sign-in"),
        (ADA | {"nonce": None}, {}, "another sign-in"),
        (ADA | {"aud": "other"}, {}, "another audience"),
        (ADA | {"aud": ["remit", "other"]}, {}, "another sign-in"),
        (ADA | {"azp": "other"}, {}, "another sign-in"),
        (ADA | {"exp": 1}, {}, "expired"),
        (ADA | {"email_verified": False}, {}, "unverified"),
        (ADA | {"email_verified": None}, {}, "unverified"),
        (ADA | {"sub": "u2"}, {}, "several operators"),
    ]:
        refusal = finish(world, attempt(world, issuer, claims, **answer)[0])
        assert refusal.status_code == 401 and said in refusal.text, (said, refusal.text)
    request = attempt(world, issuer)[0]
    assert "not begun here" in finish(world, request | {"ticket": request["ticket"][::-1]}).text
    assert bearing(world, issuer.answers["/token"]["id_token"], "GET", "/v1/inbox").status_code == 401

    for userinfo, status in [(ADA | {"sub": "u9"}, 401), (ADA | {"email_verified": False}, 401), (ADA, 200)]:
        issuer.answers["/userinfo"] = userinfo
        assert finish(world, attempt(world, issuer, {"sub": "u1", "email_verified": True})[0]).status_code == status

    back = world.api("GET", "/sso/callback?state=1234.x&code=a%0D%0Ab&next=y", who=None)
    assert back.headers["Location"] == "http://127.0.0.1:1234/?code=a%0D%0Ab&state=1234.x"
    assert world.api("GET", "/sso/callback?state=80@example.com.", who=None).status_code == 422


def test_promise_3_the_client_secret_goes_only_where_it_was_deposited_for(unstarted, issuer):
    unstarted.write(offering(issuer))
    unstarted.cli("secret", "set", "remit", "sso", stdin="s3cret/+", check=0)
    elsewhere = f"{unstarted.target.url}/token"
    issuer.discovery["token_endpoint"] = elsewhere
    world = unstarted.start()
    assert "sso.token_url" in finish(world, attempt(world, issuer)[0]).text
    world.apply(offering(issuer, token_url=elsewhere))
    assert "was not deposited for" in finish(world, attempt(world, issuer)[0]).text
    assert world.target.requests == []

    world.apply(offering(issuer, token_url=f"{issuer.url}/token"))
    request = attempt(world, issuer)[0]
    issuer.answers["/token"] = {"error": "s3cret/+", "error_description": "s3cret/+"}
    assert "s3cret" not in finish(world, request).text + world.log
    assert issuer.asked[-1][1]["Authorization"] == "Basic " + base64.b64encode(b"remit:s3cret%2F%2B").decode()
