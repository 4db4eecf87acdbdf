"""Real failures of a connection test, each with its cause and remedy."""

import contextlib
import socket

from tests.support.certificates import Authority
from tests.support.target import Target
from tests.support.wizard import done, take


def outcome_at(world, url, **more):
    assert take(world, "helpdesk", "enable", url=url, **more)["change"]["active"]
    take(world, "helpdesk", "credentials", secrets={"token": "a-token-1234567"})
    return take(world, "helpdesk", "test")["test"]


def test_a_system_that_is_not_reached_is_explained(world, tmp_path):
    # A label this long fails in the resolver itself, before any query is sent.
    assert outcome_at(world, f"http://{'x' * 70}.invalid")["cause"] == "dns"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert outcome_at(world, f"http://127.0.0.1:{closed.getsockname()[1]}")["cause"] == "refused"
    assert outcome_at(world, world.url.replace("http:", "https:"))["cause"] == "tls"

    stranger, authority = Authority("other.example"), Authority()
    with contextlib.closing(Target(stranger.server_context)) as target:
        assert outcome_at(world, target.url, ca=stranger.pem.decode())["cause"] == "tls_name"
    with contextlib.closing(Target(authority.server_context)) as target:
        outcome = outcome_at(world, target.url)
        assert (outcome["cause"], "--ca-file" in outcome["advice"]) == ("tls_trust", True)
        (tmp_path / "ca.pem").write_bytes(b"\xef\xbb\xbf" + authority.pem.replace(b"\n", b"\r\n"))
        world.cli("connect", "helpdesk", "--ca-file", tmp_path / "ca.pem", "--test", check=0)


def test_a_system_that_says_no_is_explained(world):
    page = b"\n<!DOCTYPE html><title>Sign in</title>", {"Content-Type": "text/html"}
    replies = [
        ((401, {"error": "certificate expired"}), "credential", "--secret token"),
        ((403, {}), "permission", "scopes"),
        ((404, *page), "not_found", f"{world.target.url}/api/me"),
        ((302, b"", {"Location": world.url}), "redirect", "final address"),
        ((200, *page), "web_page", "--url"),
        ((429, {}), "limited", "Wait"),
        ((503, b"\x1b[2Jdown"), "server", "its log"),
    ]
    for reply, cause, remedy in replies:
        world.target.respond = lambda request, reply=reply: reply
        outcome = take(world, "helpdesk", "test")["test"]
        assert (outcome["passed"], outcome["cause"]) == (False, cause)
        assert remedy in outcome["advice"]
        assert "test" not in done(world, "helpdesk")
    assert "\x1b" not in world.cli("connect", "helpdesk", "--test", check=1).stdout


def test_a_failure_that_comes_with_a_200_is_no_pass(world):
    world.target.respond = lambda request: {"ok": False, "error": "invalid_auth"}
    world.cli("connect", "slack", "--url", world.target.url, "--secret", "token", stdin="xoxb-1234567", check=0)
    assert take(world, "slack", "test")["test"]["cause"] == "credential"
