"""Outages, rate limits, redirects and odd answers."""

import dataclasses
import time
import traceback
from contextlib import contextmanager
from email.utils import formatdate

import pytest

from remit.errors import Forbidden, RemitError, TooLarge
from remit.forge import ForgeUnavailable, api, open_forge
from tests.forge.loopback import HANG_UP, serving

TOKEN = "token-that-stays-secret"


@contextmanager
def answering(*answers, kind="github"):
    """A forge that gives these answers and then repeats the last, and the requests that it gets."""
    requests = []

    def answer(request):
        requests.append(request)
        return answers[min(len(requests), len(answers)) - 1]

    with serving(answer) as url, open_forge(kind, url, "acme/agents", TOKEN) as forge:
        yield forge, requests


def failure(forge, expected):
    with pytest.raises(RemitError) as raised:
        forge.open_pulls()
    assert raised.type is expected
    assert TOKEN not in "".join(traceback.format_exception(raised.value))
    return raised.value


@pytest.mark.parametrize("answer", [HANG_UP, (500, {"message": TOKEN}), (502, b"<h1>Bad gateway</h1>"), (408, {})])
def test_an_outage_passes(answer):
    with answering(answer, (200, [])) as (forge, _):
        assert failure(forge, ForgeUnavailable).retry_after is None
        assert forge.open_pulls() == []


def test_a_forge_that_is_down_is_unavailable():
    with serving(lambda request: HANG_UP) as url:
        forge = open_forge("gitea", url, "acme/agents", TOKEN)
    with forge:
        assert url in str(failure(forge, ForgeUnavailable))


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (429, "", lambda now: {"Retry-After": 120}, 120),
        (503, "", lambda now: {"Retry-After": formatdate(now + 300, usegmt=True)}, 300),
        (403, "", lambda now: {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": now + 900}, 900),
        (429, "", lambda now: {"RateLimit-Remaining": 0, "RateLimit-Reset": now + 200}, 200),
        (403, "You have exceeded a secondary rate limit.", lambda now: {"X-RateLimit-Remaining": 4000}, 60),
        (429, "", lambda now: {"Retry-After": "soon"}, 60),
        (429, "", lambda now: {"Retry-After": 10**30}, 3600),
    ],
)
def test_a_rate_limit_is_waited_out_without_asking_again(status, message, headers, seconds, monkeypatch):
    with answering((status, {"message": message}, headers(int(time.time()))), (200, [])) as (forge, requests):
        for _ in range(2):
            assert failure(forge, ForgeUnavailable).retry_after == pytest.approx(seconds, abs=20)
        assert len(requests) == 1
        monotonic = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + seconds)
        assert forge.open_pulls() == []


def test_a_403_with_quota_left_is_a_refusal():
    headers = {"X-RateLimit-Remaining": 4999, "X-RateLimit-Reset": 1}
    with answering((403, {"message": "Resource not accessible"}, headers)) as (forge, _):
        assert "Resource not accessible" in str(failure(forge, Forbidden))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"message": "Validation Failed", "errors": [{"message": "No commits"}]}, "Validation Failed; No commits"),
        ({"message": {"title": ["is too long"]}}, "title: is too long"),
        ({"error": "state is missing"}, "state is missing"),
        ({"message": f"\x1b[2J{TOKEN}\n?"}, "\\u001b[2J[redacted] ?"),
        ({"message": "x" * 290 + TOKEN}, "x[redacted]"),
        (b"<html>", "Bad Request"),
    ],
)
def test_a_refusal_carries_the_forges_words(body, reason):
    with answering((400, body)) as (forge, _):
        assert reason in str(failure(forge, RemitError))


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", {}, [{"number": TOKEN}], [None]])
def test_something_that_is_no_forge_points_at_the_config(body):
    with answering((200, body)) as (forge, _):
        assert "check `forge` in remit.yaml" in str(failure(forge, RemitError))


@pytest.mark.parametrize("kind", ["gitea", "github", "gitlab"])
def test_a_redirect_to_another_origin_is_not_followed(kind):
    arrived = []
    with (
        serving(lambda request: arrived.append(request) or (200, [])) as elsewhere,
        answering((307, b"", {"Location": f"{elsewhere}/?{TOKEN}"}), kind=kind) as (forge, _),
    ):
        assert f"redirects to {elsewhere}" in str(failure(forge, RemitError))
    assert arrived == []


def test_a_redirected_write_stays_a_write():
    with answering((301, b"", {"Location": "/moved"}), (200, {})) as (forge, requests):
        forge.update_body(1, "New")
    assert (requests[1].method, requests[1].path, requests[1].body) == ("PATCH", "/moved", {"body": "New"})


def test_redirects_end():
    with answering((302, b"", {"Location": "/again"})) as (forge, _):
        assert "REMIT_LIMIT_REDIRECTS" in str(failure(forge, RemitError))


def test_an_answer_is_bounded(monkeypatch):
    monkeypatch.setattr(api, "LIMITS", dataclasses.replace(api.LIMITS, response_bytes=100))
    with answering((200, b" " * 101)) as (forge, _):
        assert "REMIT_LIMIT_RESPONSE_BYTES" in str(failure(forge, TooLarge))
