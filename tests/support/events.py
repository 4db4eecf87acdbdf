"""Delivering the example helpdesk's webhooks, and leasing what they wake."""

import hmac
import json

import pytest

KEY = "hook-key-Zq81xPw4"


def signed(body, key=KEY):
    return {"X-Hub-Signature-256": "sha256=" + hmac.digest(key.encode(), body, "sha256").hex()}


def reply(title="Where is my parcel?", **more):
    return {"type": "reply", "author": "kim", "ticket": {"id": 7, "title": title}} | more


def deliver(world, body, system="helpdesk", key=KEY, headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return world.http.post(f"{world.url}/hooks/{system}", content=data, headers=signed(data, key) | (headers or {}))


def lease(world, who="support", **query):
    """The next wake-up, or None."""
    response = world.api("POST", "/v1/wakeups/next", who=who, params=query)
    assert response.status_code in (200, 204), response.text
    return response.json() if response.content else None


def tell(world, wakeup, what, who="support", **fields):
    return world.api("POST", f"/v1/wakeups/{wakeup['id']}/{what}", who=who, json=fields)


def drain(world, who="support"):
    """Every wake-up that is due, each marked done."""
    found = []
    while wakeup := lease(world, who):
        found.append(wakeup)
        tell(world, wakeup, "done", who).raise_for_status()
    return found


def endings(world):
    return world.record(events=True, action="wakeup")


def alerts(world):
    return [item for item in world.inbox() if item["kind"] == "alert"]


@pytest.fixture
def hooked(unstarted):
    """A running world whose helpdesk has a webhook key."""
    unstarted.deposit("helpdesk", "webhook", KEY, unstarted.target.url)
    return unstarted.start()
