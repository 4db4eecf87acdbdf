"""The actions with which agents change agents' files: by a proposal, or by a call that an admin approves."""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from remit.config import editing
from remit.config.agents import EFFECTS
from remit.config.snapshot import Config
from remit.errors import Invalid
from remit.gateway.call import Binding, Call, OwnAction
from remit.proposals.service import Proposals
from remit.selfservice.reports import report
from remit.store.store import Store
from remit.text import did_you_mean


@dataclass(frozen=True)
class Edit:
    agent: str
    data: bytes
    title: str


def own_actions(proposals: Proposals, store: Store) -> dict[str, OwnAction]:
    edits = {
        "remit.create_agent": _create_agent,
        "remit.set_config": _set_config,
        "remit.set_permission": _set_permission,
    }
    return {
        "remit.propose": OwnAction(partial(_propose, proposals)),
        "remit.report": OwnAction(partial(report, store)),
        **{
            name: OwnAction(partial(_commit, proposals, edit), partial(_bind, proposals, edit))
            for name, edit in edits.items()
        },
    }


def _path(config: Config, agent: str) -> str:
    return config.agents[agent].path if agent in config.agents else f"agents/{agent}.yaml"


def _present(config: Config, agent: str) -> bytes:
    if agent not in config.agents:
        raise Invalid(f"there is no agent '{agent}'{did_you_mean(agent, config.agents)}")
    return config.agents[agent].data


async def _propose(proposals: Proposals, call: Call) -> dict[str, str]:
    agent, params = call.params["agent"], call.params
    files = {_path(call.deployment.config, agent): params["config"].encode()}
    return await proposals.propose(
        files, author=call.agent, title=params["title"], rationale=params["rationale"], agent=agent
    )


def _create_agent(config: Config, params: dict[str, Any]) -> Edit:
    if params["name"] in config.agents:
        raise Invalid(f"the agent '{params['name']}' exists already; remit.set_config changes it")
    return Edit(params["name"], params["config"].encode(), f"Create the agent {params['name']}")


def _set_config(config: Config, params: dict[str, Any]) -> Edit:
    _present(config, params["agent"])
    return Edit(params["agent"], params["config"].encode(), f"Replace the config of {params['agent']}")


def _set_permission(config: Config, params: dict[str, Any]) -> Edit:
    """Move the action to that list. Entries with a condition, patterns and roles stay, and the stricter still wins."""
    agent, action, effect = params["agent"], params["action"], params["effect"]
    data = _present(config, agent)

    def unconditional(entry: Any) -> bool:
        return bool(
            entry == action or (isinstance(entry, dict) and entry["action"] == action and not entry.get("when"))
        )

    for other in EFFECTS:
        if other != effect:
            data = editing.remove_entry(data, other, unconditional)
    if not any(rule.action == action and not rule.when for rule in getattr(config.agents[agent].model, effect)):
        data = editing.add_entry(data, effect, action)
    return Edit(agent, data, f"Put {action} on the {effect} list of {agent}")


Editor = Callable[[Config, dict[str, Any]], Edit]


async def _bind(proposals: Proposals, editor: Editor, call: Call) -> Binding:
    """The approval covers the file's present version, and the access that the new one gives."""
    config = call.deployment.config
    edit = await asyncio.to_thread(editor, config, call.params)
    present = config.agents[edit.agent].data if edit.agent in config.agents else None
    shown, access = await proposals.preview(call.deployment, {_path(config, edit.agent): edit.data})
    return Binding(hashlib.sha256(repr((present, access)).encode()).hexdigest(), shown | {"edits": edit.agent})


async def _commit(proposals: Proposals, editor: Editor, call: Call) -> dict[str, Any]:
    config = call.deployment.config
    edit = await asyncio.to_thread(editor, config, call.params)
    return await proposals.commit(
        {_path(config, edit.agent): edit.data},
        operator_name=call.approved_by,
        title=edit.title,
        author=call.agent,
        agent=edit.agent,
        base=call.deployment.commit,
        approval=call.approval,
    )
