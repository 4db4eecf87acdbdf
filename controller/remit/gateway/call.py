"""One call on its way through the gateway, and the actions that Remit performs itself."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import orjson

from remit.config.snapshot import Action
from remit.errors import Forbidden, Invalid, NotFound, RemitError, TooLarge, Unavailable
from remit.jsontext import digest_of
from remit.policy.rules import NO_GRANT, Access, Verdict
from remit.reconciler.deployment import Deployment
from remit.store.tokens import Caller
from remit.store.writer import Unconfirmed
from remit.targets.target import Answer, Target, cut_off, not_reached

_REFUSALS = {
    Invalid: "invalid",
    NotFound: "invalid",
    TooLarge: "too_large",
    Forbidden: "denied",
    Unavailable: "unavailable",
}


@dataclass(frozen=True)
class Binding:
    """What else an approval of one of Remit's own actions covers."""

    version: str = ""
    """Such as the present version of a file. When it changes, the call is a new question."""
    shown: dict[str, Any] = field(default_factory=dict)
    """Further fields for the approver, such as `diff`."""


@dataclass(slots=True)
class Call:
    caller: Caller
    name: str
    params: Any
    deployment: Deployment
    idempotency_key: str = ""
    named_approval: str = ""
    """Set for `remit.run_approved`: the call needs an approval, even under `allow`."""

    refusal: Answer | None = None
    access: Access = None  # type: ignore[assignment]
    """Set, like `target`, unless there is a refusal."""
    target: Target = None  # type: ignore[assignment]
    verdict: Verdict = NO_GRANT
    prepared: Any = None
    binding: Binding = Binding()
    unbound: bool = False
    """The refusal is `bind`'s, so it may be the work of this very call's first run."""

    id: int = 0
    approval: str = ""
    approved_by: str = ""
    closed_run: str = ""

    @property
    def agent(self) -> str:
        return self.caller.name

    @property
    def action(self) -> Action:
        return self.access.action

    @property
    def digest(self) -> str:
        return call_digest(self.agent, self.name, self.params)


def call_digest(agent: str, action: str, params: object) -> str:
    """Equal for identical calls, whatever the order of their keys."""
    return digest_of([agent, action, params])


def refusal_for(error: RemitError) -> Answer:
    status = next((status for kind, status in _REFUSALS.items() if isinstance(error, kind)), "failed")
    return not_reached(str(error), status)


@dataclass(frozen=True)
class OwnAction:
    run: Callable[[Call], Awaitable[Any]]
    """Returns the result. Raising a `RemitError` says that nothing was changed."""
    bind: Callable[[Call], Awaitable[Binding]] | None = None
    """Runs before the call is parked or admitted, and may refuse it by raising."""


class OwnTarget(Target):
    def __init__(self) -> None:
        self.actions: dict[str, OwnAction] = {}

    async def send(self, action: Action, params: dict[str, Any], prepared: Call) -> Answer:
        try:
            return Answer("ok", "Done.", orjson.dumps(await self.actions[action.name].run(prepared)))
        except Unconfirmed:
            return cut_off(action, "the store did not confirm the change")
        except RemitError as error:
            return refusal_for(error)
