"""Failures that users of similar products reported, where no test beside the code has the case."""

from contextlib import closing

import httpx
import pytest

from remit.config.plugins import Auth
from remit.secrets.redaction import Redactor
from remit.targets.connecting import Targets
from remit.targets.credentials import static_credential
from tests.support.configs import policy_with
from tests.support.console import Visitor, refund
from tests.support.world import SECRET


def test_an_approval_does_not_cover_another_action_with_the_same_values(unstarted):
    unstarted.write({"agents/asks.yaml": "ask: [helpdesk.close_ticket, helpdesk.delete_ticket]"})
    world = unstarted.start()
    world.approve(approval := world.call("helpdesk.close_ticket", {"id": 1}, who="asks")["approval"])
    other = world.call("helpdesk.delete_ticket", {"id": 1}, who="asks")
    assert (other["status"], other["approval"] != approval, world.target.requests) == ("parked", True, [])


def test_an_agent_that_disconnects_while_it_waits_finds_its_approval_still_pending(world):
    approval = refund(world)
    path, wait = f"/v1/approvals/{approval}", {"approval": approval, "seconds": 2}
    with pytest.raises(httpx.ReadTimeout):
        world.api("GET", path, who="support", params={"wait": 2}, timeout=httpx.Timeout(30, read=0.2))
    with pytest.raises(httpx.ReadTimeout):
        world.call("remit.wait_for_approval", wait, timeout=httpx.Timeout(30, read=0.2))
    assert world.api("GET", path, who="support").json()["status"] == "pending"
    assert refund(world) == approval
    world.approve(approval)
    assert world.call("remit.run_approved", {"approval": approval})["status"] == "ok"


def test_the_console_shows_a_long_value_with_invisible_characters_whole(unstarted):
    unstarted.write({"agents/asks.yaml": "ask: [helpdesk.reply]"})
    world, tail = unstarted.start(), "x" * 5000 + "END"
    approval = world.call("helpdesk.reply", {"id": 1, "text": f"a\u200b\u202e\x1b{tail}"}, who="asks")["approval"]
    with closing(Visitor(world, "ada")) as ada:
        assert f"a\\u200b\\u202e\\u001b{tail}" in ada.words(f"/inbox/{approval}")


def test_nothing_that_holds_a_credential_shows_it_in_its_repr(unstarted, monkeypatch):
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", unstarted.env["SOPS_AGE_KEY_FILE"])
    files = {path: unstarted.read(path) for path in ("systems/helpdesk.yaml", "secrets/helpdesk/token.yaml")}
    targets = Targets(policy_with(files).config, store=None)
    assert SECRET in targets.secret_values
    holders = [targets, targets.vault, *targets.by_system.values(), *targets._installations.values()]
    holders += [Redactor([SECRET]), *Redactor([SECRET])._spellings]
    holders += [
        static_credential(Auth(type=kind, name="k", value="{t}"), {"t": SECRET}) for kind in ("header", "query")
    ]
    assert "canary" not in repr(holders)
