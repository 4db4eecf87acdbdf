"""The policy tests that a config repository carries under `tests/`."""

from collections.abc import Iterator
from typing import Any

from remit.config.agents import EFFECTS
from remit.config.problems import Problem
from remit.errors import Invalid, NotFound
from remit.policy.rules import Policy, Verdict
from remit.text import did_you_mean


def explain(policy: Policy, agent: str, action: str, params: dict[str, Any], settled: bool = False) -> Verdict:
    """The verdict on a call written by a person, who may leave out parameters that no condition reads."""
    config = policy.config
    config.require_agent(agent)
    if action not in config.actions:
        raise NotFound(f"there is no action '{action}'{did_you_mean(action, config.actions)}")
    operation = config.actions[action].operation
    for name in [] if operation.open_ended else params.keys() - operation.properties.keys():
        raise Invalid(f"{action} has no parameter '{name}'{did_you_mean(name, operation.properties)}")
    return policy.decide(agent, action, operation.defaults | params, settled)


def run_tests(policy: Policy, *, lenient: bool = False) -> Iterator[Problem]:
    """Each failed test. When `lenient`, one that fails on the safe side only warns, so it holds up no revocation."""
    for file in policy.config.tests.values():
        for index, test in enumerate(file.model.root):
            try:
                verdict = explain(policy, test.agent, test.action, test.params, test.settled)
            except (NotFound, Invalid) as error:
                yield file.problem(str(error), index, warning=lenient)
                continue
            if verdict.effect != test.expect:
                stricter = EFFECTS.index(verdict.effect) > EFFECTS.index(test.expect)
                subject = f"test '{test.name}'" if test.name else "test"
                message = (
                    f"{subject} failed: {test.agent} calling {test.action} gets {verdict.effect}, "
                    f"not {test.expect} ({verdict.cited}). {verdict.reason}"
                )
                yield file.problem(message.strip(), index, warning=lenient and stricter)
