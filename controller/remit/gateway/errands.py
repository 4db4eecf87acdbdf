"""Calls that Remit makes itself: polls and notifications. They take the gateway's path under the actor `remit`.

The reviewed config that asks for such a call is its grant. Rules, rates and pauses bind agents, and do not apply.
"""

import copy
from typing import Any

from remit.config.agents import RuleEntry
from remit.config.fields import OWN_SYSTEM
from remit.config.snapshot import Action
from remit.gateway.admission import Admission, not_ready
from remit.gateway.call import Call
from remit.gateway.gateway import Gateway
from remit.limits import LIMITS
from remit.policy.rules import Access, Rule, Verdict
from remit.reconciler.reconciler import Reconciler
from remit.store.store import Store
from remit.store.tokens import Caller
from remit.store.transaction import Transaction
from remit.targets.target import Answer


class _Admission(Admission):
    def _obstacle(self, call: Call, tx: Transaction) -> Answer | None:
        return call.refusal or (not_ready(call) if call.target.obstacle else None)


class Errands(Gateway):
    def __init__(self, reconciler: Reconciler, store: Store) -> None:
        super().__init__(reconciler, store)
        self.admission = _Admission()

    async def run(self, name: str, params: Any, purpose: str) -> Answer:
        """`purpose` stands where an agent's call has its token, and is recorded as the rule."""
        return await self.call(Caller(purpose, "agent", OWN_SYSTEM), name, params)

    def _check_rate(self, call: Call) -> None:
        """Whoever sets an errand also sets its pace."""

    def _validate_and_decide(self, call: Call) -> None:
        action = call.deployment.config.actions.get(call.name)
        if action is None or action.own:
            call.refusal = Answer("denied", f"No system has the action {call.name}.", reached=False)
        else:
            call.access = Access(OWN_SYSTEM, _uncut(action), [(Rule("allow", RuleEntry(action=call.name)), None)])
            super()._validate_and_decide(call)
        call.verdict = Verdict("allow", call.caller.token_id)


def _uncut(action: Action) -> Action:
    """`max_result` spares a model's context. A poll has to see every item."""
    operation = copy.copy(action.operation)
    operation.spec = operation.spec.model_copy(update={"max_result": 2 * LIMITS.response_bytes})
    return Action(action.system, operation)
