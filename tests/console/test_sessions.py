import subprocess
import sys

import httpx
import pytest

from remit.console.pages.sign_in import destination
from tests.support.console import Visitor, refund, words_in
from tests.support.postgres import replica
from tests.support.programs import eventually


def test_a_link_survives_previews_and_works_once(world):
    link = world.cli("console", check=0).stdout.strip()
    preview, person, late = Visitor(world), Visitor(world), Visitor(world)
    assert preview.head(link).status_code == 200
    assert "Continue as ada" in preview.words(link)
    assert not preview.is_signed_in()

    entered = person.post(link, data={"do": "link"})
    assert person.is_signed_in()
    assert {"HttpOnly", "SameSite=Lax"} <= set(entered.headers["Set-Cookie"].split("; "))
    assert "used already" in late.post(link, data={"do": "link"}).text
    assert not late.is_signed_in()
    assert "still signed in" in person.words(link)
    assert [item["actor"] for item in world.record(events=True, action="console.sign-in")] == ["ada"]


def test_a_deep_link_survives_signing_in_by_a_one_time_link(world):
    path, ben = f"/inbox/{refund(world)}", Visitor(world)
    asked = ben.get(path, follow_redirects=True)
    link = world.api("POST", "/v1/console/link", who="ben").json()["url"]
    assert ben.post(link, data={"do": "link"}).headers["Location"] == path
    assert ben.get(asked.url).headers["Location"] == path


def test_only_an_operators_token_signs_in_and_no_secret_serves_as_another(world):
    assert world.api("POST", "/v1/console/link", who="support").status_code == 403
    for token, said in [(world.token("support"), "agent's token"), ("wrong", "unknown or revoked"), (" ", "Paste")]:
        refused = Visitor(world).post("/sign-in", data={"do": "token", "token": token})
        assert said in words_in(refused)
        assert "Set-Cookie" not in refused.headers
        assert world.token("support") not in refused.text

    ada = Visitor(world, "ada")
    [(name, secret)] = ada.cookies.items()
    assert ada.get("/v1/inbox").status_code == ada.post("/v1/console/link").status_code == 401
    assert ada.get("/v1/inbox", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    code = world.api("POST", "/v1/console/link").json()["path"].rpartition("/")[2]
    for value in (code, world.token("ada")):
        assert Visitor(world).get("/", headers={"Cookie": f"{name}={value}"}).headers["Location"] == "/sign-in"
    assert not any(secret.encode() in file.read_bytes() for file in world.state.glob("remit.db*"))


def test_a_session_ends_with_its_token_its_operator_or_a_sign_out(world):
    ada, ben, cy, brief = Visitor(world, "ada"), Visitor(world, "ben"), Visitor(world, "cy"), Visitor(world)
    token = world.api("POST", "/v1/tokens", json={"kind": "operator", "name": "ada", "ttl": 2}).json()["token"]
    assert brief.post("/sign-in", data={"do": "token", "token": token}).status_code == 303
    unused_link = world.api("POST", "/v1/console/link", who="ben").json()["url"]

    world.api("POST", "/v1/tokens/revoke", json={"token": world.token("ben")})
    assert not ben.is_signed_in()
    assert ben.post(unused_link, data={"do": "link"}).status_code == 401

    settings = world.read("remit.yaml")
    assert cy.is_signed_in()
    world.apply({"remit.yaml": settings.replace("  cy: auditor\n", "")})
    world.apply({"remit.yaml": settings})
    assert not cy.is_signed_in()

    copied = dict(ada.cookies)
    ada.send_form("/sign-out", "sign-out")
    ada.cookies = copied
    assert not ada.is_signed_in()
    eventually(lambda: not brief.is_signed_in())


def test_a_link_and_its_session_hold_on_every_replica(unstarted, postgres):
    unstarted.database_options = ["--database", postgres.new_database()]
    first = unstarted.start()
    second = replica(first, "second").start()
    try:
        approval, ben = refund(first), Visitor(second)
        ben.post(first.api("POST", "/v1/console/link", who="ben").json()["path"], data={"do": "link"})
        shown = ben.fields(f"/inbox/{approval}")
        assert ben.get("/live").json()["waiting"] == 1
        ben.base_url = first.url
        assert ben.post(f"/inbox/{approval}", data=shown | {"do": "approve"}).status_code == 303
        first.api("POST", "/v1/tokens/revoke", json={"token": first.token("ben")})
        ben.base_url = second.url
        assert not ben.is_signed_in()
    finally:
        second.stop(kill=True)


def test_a_form_counts_only_from_our_page_and_for_what_it_showed(world):
    path, ada = f"/inbox/{refund(world)}", Visitor(world, "ada")
    form = ada.fields(path) | {"do": "approve"}
    for changes, headers, status in [
        ({"form_key": ""}, {}, 403),
        ({"form_key": "é"}, {}, 403),
        ({"form_key": Visitor(world, "ben").fields(path)["form_key"]}, {}, 403),
        ({}, {"Origin": "https://elsewhere.example"}, 403),
        ({}, {"Sec-Fetch-Site": "same-site"}, 403),
        ({"digest": ""}, {}, 422),
        ({"digest": ada.fields(f"/inbox/{refund(world, 999)}")["digest"]}, {}, 409),
        ({"do": "reject", "reason": "\0"}, {}, 422),
        ({"do": "other"}, {}, 422),
    ]:
        assert ada.post(path, data=form | changes, headers=headers).status_code == status, (changes, headers)
    assert ada.post(path, content=b"\xff").status_code == 422
    assert "nothing was done" in words_in(Visitor(world).post(path, data=form, follow_redirects=True))
    assert len(world.inbox()) == 2

    headers = ada.post(path, data=form, headers={"Origin": world.url}).headers
    assert len(world.inbox()) == 1
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(headers["Content-Security-Policy"].split("; "))
    assert headers["Cache-Control"] == "no-store"

    late = ada.post(path, data=form | {"do": "reject", "reason": "Too much, see ticket 9", "digest": "old"})
    assert "Too much, see ticket 9</textarea>" in late.text


@pytest.mark.parametrize("wanted", ["//x.example", "/\\x.example", "https://x.example", "/a/..//x", "/a\r\nb: c", ""])
def test_signing_in_never_leads_to_another_site(wanted):
    assert destination(wanted) == "/"


def test_behind_a_proxy_the_cookie_is_secure_and_links_keep_the_prefix(world):
    world.apply({"remit.yaml": world.read("remit.yaml") + "public_url: https://ops.example.com/remit\n"})
    proxied = {"Host": "ops.example.com", "Origin": "https://ops.example.com"}
    form = {"do": "token", "token": world.token("ada")}
    entered = httpx.post(f"{world.url}/sign-in?next=/agents", data=form, headers=proxied, trust_env=False)
    assert entered.headers["Location"] == "/remit/agents"
    cookie, *attributes = entered.headers["Set-Cookie"].split("; ")
    assert {"Secure", "Path=/remit"} <= set(attributes)
    page = Visitor(world).get("/agents", headers=proxied | {"Cookie": cookie}).text
    assert page.count('href="/') == page.count('href="/remit/') > 10
    assert 'href="/agents/support"' in Visitor(world, "ada").get("/agents").text


def test_with_no_active_commit_the_console_says_why(unstarted):
    unstarted.write({"agents/support.yaml": "alow: []\n"})
    world = unstarted.start(ready=False)
    world.sync()
    words = Visitor(world, "ada").words("/")
    assert "No commit is active yet" in words
    assert "agents/support.yaml:1" in words


def test_a_controller_starts_without_the_console():
    check = "import sys, remit.server.app as app; app.declared_routes(); sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
