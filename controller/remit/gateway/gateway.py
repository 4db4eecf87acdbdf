"""The one path of a call, whatever face it came by and whatever it reaches.

identify → rate → validate → decide → park, or check the pause, spend the approval and record →
add the credential → send → redact → record the outcome → answer
"""

import contextlib
import logging
import time
from functools import partial
from typing import Any

from remit.errors import Invalid, RemitError, Unauthenticated, Unavailable
from remit.gateway import parking, repeats
from remit.gateway.admission import Admission, Outdated
from remit.gateway.call import Call, OwnTarget, refusal_for
from remit.gateway.metering import Meter
from remit.gateway.rates import Rates
from remit.policy.rules import NO_GRANT, Verdict
from remit.reconciler.reconciler import Reconciler
from remit.store.store import Store
from remit.store.tokens import Caller
from remit.store.writer import Unconfirmed
from remit.targets.requests import build_request
from remit.targets.target import Answer, cut_off, not_reached
from remit.text import did_you_mean, plural, visible

log = logging.getLogger(__name__)

RUN_APPROVED = "remit.run_approved"


class Gateway:
    def __init__(self, reconciler: Reconciler, store: Store) -> None:
        self.own = OwnTarget()
        self.admission = Admission()
        self.meter = Meter()
        self._reconciler = reconciler
        self._store = store
        self._rates = Rates()

    async def call(self, caller: Caller, name: str, params: Any, idempotency_key: str = "") -> Answer:
        """Perform an action for an identified agent. A face that could not read the parameters passes its error."""
        began, call = time.perf_counter(), None
        try:
            while True:
                call = Call(caller, name, params, self._reconciler.deployment, idempotency_key)
                self._check_rate(call)
                self._validate_and_decide(call)
                if call.refusal is None and call.action.own:
                    call = await self._prepare_own(call)
                try:
                    answer = await self._perform(call)
                    break
                except Outdated as newer:
                    await self._reconciler.catch_up(newer.commit)
                except Unconfirmed:
                    answer = not_reached("The record cannot be written, so nothing was sent. Try again.", "unavailable")
                    self._store.write_soon(partial(self.admission.withdraw, call, answer))
                    break
        except Unavailable as error:
            answer = refusal_for(error)
        if call:
            self.meter.observe(call, answer.status, time.perf_counter() - began)
        return answer

    def _check_rate(self, call: Call) -> None:
        agent = call.deployment.config.agents.get(call.caller.name)
        if agent is None:
            raise Unauthenticated(f"the active commit has no agent '{call.agent}'")
        if (limit := agent.model.limits.calls_per_minute) and (wait := self._rates.seconds_to_wait(call.agent, limit)):
            message = f"You are over your limit of {plural(limit, 'call')} a minute. Try again in {wait} s."
            call.refusal = Answer("limited", message, more={"retry_after": wait})

    def _validate_and_decide(self, call: Call) -> None:
        if call.refusal:
            return
        policy = call.deployment.policy
        access = call.access or policy.access_of(call.caller.name).get(call.name)
        if access is None or not access.possible:
            # An action that the agent cannot have looks the same whether or not it exists.
            call.verdict = access.refusal() if access else NO_GRANT
            listed = [action.name for action in policy.actions_of(call.agent)] if call.verdict is NO_GRANT else []
            call.refusal = parking.denial(
                visible(call.name[:200]), call.verdict, did_you_mean(call.name, listed, cutoff=0.9)
            )
            return
        call.access, action = access, access.action
        try:
            if isinstance(call.params, RemitError):
                raise call.params
            call.params = action.operation.checked(call.params)
            call.prepared = build_request(action.operation, call.params) if action.operation.method else call
        except RemitError as error:
            call.refusal = refusal_for(error)
            call.refusal.more = {"parameters": getattr(error, "names", [])}
            call.verdict = _UNDECIDED
            return
        call.verdict = access.decide(call.params)
        call.target = self.own if action.own else call.deployment.targets.by_system[action.system.name]

    async def _prepare_own(self, call: Call) -> Call:
        try:
            if call.name == RUN_APPROVED and call.verdict.effect != "deny":
                wanted = call.params["approval"]
                name, params = await self._store.read(partial(parking.approved_call, call.agent, wanted))
                call = Call(call.caller, name, params, call.deployment, call.idempotency_key, named_approval=wanted)
                self._validate_and_decide(call)
            if call.refusal is None and call.action.own and call.verdict.effect != "deny":
                if call.name not in self.own.actions:
                    raise Invalid(f"{call.name} cannot be run through an approval")
                if bind := self.own.actions[call.name].bind:
                    call.unbound = True
                    call.binding, call.unbound = await bind(call), False
        except RemitError as error:
            call.refusal = refusal_for(error)
        return call

    async def _perform(self, call: Call) -> Answer:
        if call.refusal:
            refusal = await self._store.write(partial(self.admission.admit, call)) or call.refusal
            return await repeats.wait_for_answer(self._store, call) if refusal is repeats.IN_FLIGHT else refusal
        target, action = call.target, call.access.action
        target.calls += 1
        try:
            early = await self._store.write(partial(self.admission.admit, call))
            if early is repeats.IN_FLIGHT:
                return await repeats.wait_for_answer(self._store, call)
            if early is not None:
                return early
            began = time.perf_counter_ns()
            try:
                answer = await target.send(action, call.params, call.prepared)
            except Exception as error:
                # The error's own text could hold a credential.
                log.error("%s broke off with %s", call.name, type(error).__name__, exc_info=action.own)
                answer = cut_off(action, "Remit failed while handling it")
        finally:
            target.calls -= 1
        conclude = partial(self.admission.conclude, call, answer, (time.perf_counter_ns() - began) // 1000)
        if action.read_only and not call.idempotency_key and not call.approval:
            self._store.write_soon(conclude)
        else:
            with contextlib.suppress(Unavailable):  # It happened, so the agent must hear how it went.
                await self._store.write(conclude, insist=True)
        return answer


_UNDECIDED = Verdict("deny", "")
