"""Calls, approvals, commits, proposals, pauses and crashes in any order, against a small model of the promises.

`MACHINE_RUNS=300 pytest tests/promises/test_state_machine.py --timeout 0` runs it for long.
"""

import json
import os
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.support.world import SECRET, World

AMOUNTS = st.sampled_from([1, 2])
EFFECTS = st.sampled_from(["ask", "ask", "allow", "deny"])
FILE = "agents/clerk.yaml"


class Promises(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name))
        self.versions = 0
        self.world.write({FILE: self.file("ask"), "agents/author.yaml": "allow: [remit.propose]"})
        self.world.start()
        self.effect = self.head_effect = "ask"
        self.active = self.world.git("rev-parse", "HEAD")
        self.head_is_broken = self.paused = False
        self.approvals = {}  # amount → (id, status)
        self.unknown = set()
        self.sent = []
        self.proposal = None  # (result, text, effect, the file that it was made on)

    def file(self, effect):
        self.versions += 1
        return f"title: Version {self.versions}\n{effect}: [helpdesk.refund]\n"

    def expected(self, amount):
        status = self.approvals.get(amount, (None, None))[1]
        if self.paused or self.effect == "deny":
            return "paused" if self.paused else "denied"
        if self.effect == "allow" and amount not in self.unknown:
            return "sent"
        return {"approved": "spent", "rejected": "rejected"}.get(status, "parked")

    @rule(
        amounts=st.lists(AMOUNTS, min_size=1, max_size=3),
        ending=st.sampled_from(["ok", "ok", "ok", "failed", "unknown"]),
    )
    def call(self, amounts, ending):
        if ending == "unknown" and self.effect == "allow" and self.approvals:
            ending = "failed"  # The model keeps one approval for a call, and doubt beside an older one makes two.
        replies = {"failed": (500, {}), "unknown": None}
        self.world.target.respond = lambda request: replies.get(ending, request.headers)
        for amount in amounts:
            expected = self.expected(amount)
            answer = self.world.call("helpdesk.refund", {"id": 1, "amount": amount}, who="clerk")
            assert answer["status"] == (ending if expected in ("sent", "spent") else expected)
            assert SECRET not in json.dumps(answer)
            if expected == "parked":
                assert self.approvals.setdefault(amount, (answer["approval"], "pending")) == (
                    answer["approval"],
                    "pending",
                )
            if expected in ("sent", "spent"):
                self.sent.append((amount, ending, self.active))
                self.unknown = self.unknown | {amount} if ending == "unknown" else self.unknown - {amount}
            if expected == "spent":
                del self.approvals[amount]

    @precondition(lambda self: self.approvals)
    @rule(data=st.data(), verb=st.sampled_from(["approve", "approve", "approve", "reject"]))
    def decide(self, data, verb):
        amount = data.draw(st.sampled_from(sorted(self.approvals)))
        approval, status = self.approvals[amount]
        response = self.world.api(
            "POST", f"/v1/inbox/{approval}/{verb}", json={"reason": "No."} if verb == "reject" else {}
        )
        assert response.is_success == (status == "pending" or (status, verb) == ("approved", "reject"))
        if response.is_success:
            self.approvals[amount] = approval, {"approve": "approved", "reject": "rejected"}[verb]

    @rule(effect=EFFECTS, broken=st.sampled_from([False, False, True]))
    def commit(self, effect, broken):
        head = self.world.commit({FILE: self.file(effect), "roles/spare.yaml": "alow: []" if broken else ""})
        self.world.sync()
        self.head_is_broken = broken
        if not broken:
            self.effect, self.active = effect, head

    @precondition(lambda self: not self.proposal)
    @rule(effect=EFFECTS)
    def propose(self, effect):
        text = self.file(effect)
        answer = self.world.call("remit.propose", {"agent": "clerk", "config": text, "title": "Change"}, who="author")
        self.proposal = answer["result"], text, effect, self.world.git("show", f"{self.active}:{FILE}")

    @precondition(lambda self: self.proposal)
    @rule(compared=st.booleans())
    def accept(self, compared):
        made, text, effect, base = self.proposal
        before = self.world.read(FILE)
        body = {"commit": made["commit"]} | ({"against": self.active} if compared else {})
        response = self.world.api("POST", f"/v1/proposals/{made['proposal']}/accept", json=body)
        assert response.is_success == (not self.head_is_broken and (compared or before.strip() == base)), response.text
        assert self.world.read(FILE) == (text if response.is_success else before)
        if response.is_success:
            assert self.world.git("rev-parse", "HEAD^2") == made["commit"]
            self.effect, self.active, self.proposal = effect, self.world.git("rev-parse", "HEAD"), None

    @rule(lasting=st.sampled_from([False, False, True]))
    def pause_or_resume(self, lasting):
        if not self.paused:
            self.world.api("POST", "/v1/pause", json={"agent": "clerk"}).raise_for_status()
            self.approvals = {amount: kept for amount, kept in self.approvals.items() if kept[1] == "rejected"}
        self.paused = lasting and not self.paused
        if not self.paused:
            self.world.api("POST", "/v1/resume", json={"agent": "clerk"}).raise_for_status()

    @rule()
    def crash(self):
        self.world.restart(kill=True)

    @invariant()
    def the_target_the_record_and_the_inbox_agree_with_the_model(self):
        world = self.world
        assert world.api("GET", "/v1/status").json()["active"] == self.active
        assert [request.json["amount"] for request in world.target.requests] == [amount for amount, _, _ in self.sent]
        sent = [item for item in world.record(action="helpdesk.refund") if "ms" in item]
        assert [(item["params"]["amount"], item["status"], item["commit"]) for item in sent] == self.sent
        pending = {approval for approval, status in self.approvals.values() if status == "pending"}
        assert {item["id"] for item in world.inbox() if item["blocking"]} == pending

    def teardown(self):
        try:
            assert self.world.api("POST", "/v1/log/verify").json()["ok"]
            assert "Traceback" not in self.world.log, self.world.log
        finally:
            self.world.close()
            self.folder.cleanup()


TestPromises = Promises.TestCase
TestPromises.settings = settings(
    max_examples=int(os.environ.get("MACHINE_RUNS", "6")),
    stateful_step_count=30,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
