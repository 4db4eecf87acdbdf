"""The console without a browser: a signed-in client, and something to decide on each of its pages."""

import html
import re
from types import SimpleNamespace

import httpx

from remit.text import visible


class Visitor(httpx.Client):
    def __init__(self, world, who=None):
        super().__init__(base_url=world.url, timeout=60, trust_env=False, verify=False)
        if who:
            assert self.post("/sign-in", data={"do": "token", "token": world.token(who)}).status_code == 303

    def fields(self, path):
        """The hidden fields of all the forms on a page."""
        found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.get(path).text)
        return {name: html.unescape(value) for name, value in found}

    def send_form(self, path, do, **fields):
        return self.post(path, data={"form_key": self.fields("/status")["form_key"], "do": do} | fields)

    def words(self, path):
        response = self.get(path, follow_redirects=True)
        assert response.status_code == 200, response.text
        return words_in(response)

    def is_signed_in(self):
        return self.get("/status").status_code == 200


def words_in(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def refund(world, amount=240, who="support"):
    return world.call("helpdesk.refund", {"id": 7, "amount": amount}, who=who)["approval"]


def propose(world, old, new, agent="support", text="Because of the record."):
    config = world.read(f"agents/{agent}.yaml").replace(old, new)
    params = {"agent": agent, "config": config, "title": text, "rationale": text}
    return world.call("remit.propose", params, who="doctor")["result"]


def busy_billing(world, text="The ledger is behind"):
    """Ada's agent `billing`, with one of everything that waits for a person. `text` is in each."""
    agent = "owner: ada\ntitle: Billing\nallow: [remit.log_decision]\nask: [helpdesk.reply]\n"
    commit = world.apply({"agents/billing.yaml": agent})

    def call(action, **params):
        return world.call(action, params, who="billing")

    run = visible(text)
    decision = {"run": run, "item": text, "kind": "question", "text": text, "options": [text, "B"], "answer": "B"}
    return SimpleNamespace(
        commit=commit,
        approval=call("helpdesk.reply", id=1, text=text)["approval"],
        call=world.record(agent="billing")[-1]["id"],
        point=call("remit.report", title=text, detail=text)["result"]["report"],
        entry=call("remit.log_decision", **decision)["result"]["entry"],
        proposal=propose(world, "Billing", "Invoices", "billing", text),
        run=f"/autopilot/run?{httpx.QueryParams(run=run, agent='billing')}",
    )
