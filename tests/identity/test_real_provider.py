"""Against Gitea, which is an OpenID provider."""

import asyncio
import html
import re
import time
from types import SimpleNamespace

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from remit.errors import Unauthenticated
from remit.identity import jwts
from remit.identity.providers import Providers
from tests.support import processes
from tests.support.gitea import PASSWORD
from tests.support.issuer import bearing, settings_with
from tests.support.programs import eventually


def register(gitea, redirect_uri):
    wanted = {"name": f"remit-{time.time_ns()}", "redirect_uris": [redirect_uri], "confidential_client": True}
    return gitea.api.post("/user/applications/oauth2", json=wanted).raise_for_status().json()


def issuer_of(gitea):
    return gitea.api.get(f"{gitea.url}/.well-known/openid-configuration").json()["issuer"]


def browse(gitea, user, url):
    """Sign in and consent, as a person would. Returns where the provider then sends the browser."""

    def fields(page):
        found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text)
        return {name: html.unescape(value) for name, value in found}

    gitea.create_user(user)
    with httpx.Client(base_url=gitea.url, trust_env=False, timeout=60) as browser:
        browser.post("/user/login", data=fields(browser.get("/user/login")) | {"user_name": user, "password": PASSWORD})
        page = browser.get(url)
        if not page.is_redirect:
            page = browser.post("/login/oauth/grant", data=fields(page) | {"granted": "true"})
        return page.headers["Location"]


def test_an_operator_signs_in_from_the_terminal(world, gitea):
    client = register(gitea, f"{world.url}/sso/callback")
    operators = {"ben": {"email": "sso-ben@example.com"}}
    world.write(
        settings_with(sso={"issuer": issuer_of(gitea), "client_id": client["client_id"], "operators": operators})
    )
    world.cli("secret", "set", "remit", "sso", stdin=client["client_secret"], check=0)
    world.apply()

    def login(user):
        output = world.folder / f"{user}.out"
        output.touch()
        process = processes.start(["login", "--sso", world.url], world.env, output)
        try:
            url = eventually(lambda: re.search(r"(http\S+authorize\S+)\n", output.read_text()))[1]
            port = httpx.URL(url).params["state"].partition(".")[0]
            assert world.http.get(f"http://127.0.0.1:{port}/?code=planted&state=guess").status_code == 404
            assert "Close this tab" in world.http.get(browse(gitea, user, url), follow_redirects=True).text
            return process.wait(), output.read_text()
        finally:
            process.kill()

    status, output = login("sso-stranger")
    assert status == 1 and "'sso-stranger@example.com') to no operator" in output
    status, output = login("sso-ben")
    assert status == 0 and "as operator ben, until" in output
    assert [entry["name"] for entry in world.cli_json("token", "list", who=None)] == ["ben"]
    assert client["client_secret"] not in world.log


def test_expired_wrong_audience_and_wrongly_signed_jwts_are_refused(unstarted, gitea, monkeypatch):
    redirect = {"redirect_uri": unstarted.target.url}

    def id_token(client):
        query = redirect | {"client_id": client["client_id"], "response_type": "code", "scope": "openid", "state": "s"}
        back = browse(gitea, "sso-runner", httpx.URL(f"{gitea.url}/login/oauth/authorize", params=query))
        form = redirect | {"grant_type": "authorization_code", "code": httpx.URL(back).params["code"]}
        login = client["client_id"], client["client_secret"]
        return unstarted.http.post(f"{gitea.url}/login/oauth/access_token", data=form, auth=login).json()["id_token"]

    ours, theirs = (register(gitea, redirect["redirect_uri"]) for _ in range(2))
    good = id_token(ours)
    claims = jwts.unverified_claims(good)
    agents = [{"agent": "support", "claims": {"sub": claims["sub"]}}]
    entry = {"issuer": issuer_of(gitea), "audience": ours["client_id"], "agents": agents}
    unstarted.write(settings_with(workloads={"gitea": entry}))
    world = unstarted.start()

    another_key = jwt.Key.load(rsa.generate_private_key(65537, 2048), "RS256")
    forged = jwt.encode(claims, another_key, "RS256", jwt.get_unverified_header(good))
    extended = jwt.utils.base64url_encode(jwt.utils.base64url_decode(good.split(".")[1])[:-1] + b',"x":1}').decode()
    altered = good.replace(good.split(".")[1], extended)
    for token, said in [(id_token(theirs), "another audience"), (forged, "not signed"), (altered, "not signed")]:
        refusal = bearing(world, token)
        assert refusal.status_code == 401 and said in refusal.text
    assert world.target.requests == []
    assert bearing(world, good).json()["status"] == "ok"

    monkeypatch.setattr(jwts, "time", SimpleNamespace(time=lambda: claims["exp"]))
    with pytest.raises(Unauthenticated, match="has expired"):
        asyncio.run(jwts.verify(good, entry["issuer"], entry["audience"], Providers()))
