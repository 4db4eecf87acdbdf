"""Which changes an agent's owner may accept. Anything else needs an admin."""

from typing import Any

from remit.config.agents import AgentFile, glob
from remit.errors import Forbidden
from remit.git.commits import Files
from remit.policy.people import Operator
from remit.policy.rules import Policy
from remit.proposals.changes import agents_in

WORDING = frozenset({"title", "instructions"})


def require_authority(operator: Operator, old: Policy | None, new: Policy, files: Files) -> None:
    if operator.role == "admin":
        return
    if reason := needs_admin(old, new, files):
        raise Forbidden(f"only an admin can accept this, because {reason}; your role is {operator.role}")
    for agent in agents_in(files) or ():
        operator.require_decider("accept this", agent=agent)


def needs_admin(old: Policy | None, new: Policy, files: Files, free: frozenset[str] = WORDING) -> str:
    """Why the files do more than remove grants, add denies and change the `free` keys. Empty if they do not."""
    from remit.policy.plan import standing_of

    agents = agents_in(files)
    if agents is None:
        return "it changes more than agents' files"
    if old is None:
        return "the branch's head is not valid without it"
    for agent in agents:
        if agent not in old.config.agents or agent not in new.config.agents:
            return f"it creates or removes the agent {agent}"
        if reason := _beyond(old.config.agents[agent].model, new.config.agents[agent].model, free):
            return reason
        # Dropping an `ask` entry or a role removes a grant, but can also remove a check on a grant that stays.
        before = old.access_of(agent)
        for name, access in new.access_of(agent).items():
            if standing_of(access).widens(standing_of(before.get(name))):
                return f"it loosens the rules on {name}"
    return ""


def _beyond(old: AgentFile, new: AgentFile, free: frozenset[str]) -> str:
    before, after = old.model_dump(), new.model_dump()
    for key in after:
        if key in ("allow", "ask", "roles"):
            if any(entry not in before[key] and not _spelled_out(entry, before[key]) for entry in after[key]):
                return f"it adds to '{key}'"
        elif key == "deny":
            if any(entry not in after[key] for entry in before[key]):
                return "it removes a deny"
        elif key not in free and before[key] != after[key]:
            return f"it changes '{key}'"
    return ""


def _spelled_out(entry: Any, earlier: list[Any]) -> bool:
    """Whether it names one action of an earlier pattern, which is how the rest of a pattern's grants are removed."""
    if isinstance(entry, str) or "*" in entry["action"]:
        return False
    return any(
        each | {"action": entry["action"]} == entry and glob(each["action"]).fullmatch(entry["action"])
        for each in earlier
    )
