"""A plan's JSON in words, for a terminal and for a pull request."""

import json
import re
from collections.abc import Iterator
from typing import Any

from remit.text import plural, visible

Json = dict[str, Any]

_SIGNS = {"gained": "+", "lost": "-", "moved": "~", "conditions": "~"}
_RECORDED = {"allow": "ran", "ask": "waited for approval", "deny": "were denied"}
_WOULD = {"allow": "run at once", "ask": "wait for approval", "deny": "be denied", "invalid": "be invalid"}
_COMMENT_CHARACTERS = 55_000
WIDENS = "WIDENS"


def headline(plan: Json) -> str:
    if not plan["agents"] and not plan["others"]:
        return "No change in what any agent can do."
    widened = sum(agent["widens"] for agent in plan["agents"])
    parts = [plural(len(plan["agents"]), "agent") + " changed"]
    parts += [plural(len(plan["others"]), "other change")] if plan["others"] else []
    reach = f" Access widens for {plural(widened, 'agent')}." if widened else ""
    return f"{', '.join(parts)}.{reach or (' Something reaches further.' if plan['widens'] else ' Nothing widens.')}"


def lines(plan: Json) -> Iterator[str]:
    """The body of the plan, with what widens first."""
    for note in plan.get("notes", ()):
        yield f"Note: {note}"
    for item in sorted(plan["others"], key=lambda item: not item["widens"]):
        before, after = (json.dumps(item[side], ensure_ascii=False) for side in ("before", "after"))
        sign = "+" if item["before"] is None else "-" if item["after"] is None else "~"
        change = {"+": after, "-": f"was {before}", "~": f"{before} → {after}"}[sign]
        yield _marked(f"{sign} {item['kind']} {item['name']}: {item['key']} {change}", item)
    for names, agent in _grouped(plan["agents"]):
        fields = f" ({', '.join(agent['fields'])})" if agent["fields"] else ""
        yield ""
        yield f"{'agent' if len(names) == 1 else 'agents'} {', '.join(names)}: {agent['change']}{fields}"
        for item in sorted(agent["access"], key=lambda item: not item["widens"]):
            yield from _access_lines(item)
    if "replay" in plan:
        yield ""
        yield from replay_lines(plan["replay"])


def _grouped(agents: list[Json]) -> list[tuple[list[str], Json]]:
    """Agents with the same changes are shown together."""
    groups: dict[str, tuple[list[str], Json]] = {}
    for agent in sorted(agents, key=lambda agent: not agent["widens"]):
        same = repr((agent["change"], agent["fields"], agent["access"]))
        groups.setdefault(same, ([], agent))[0].append(agent["agent"])
    return list(groups.values())


def _access_lines(item: Json) -> Iterator[str]:
    what = {
        "gained": f"gains {item['action']}: {item['after']}",
        "lost": f"loses {item['action']}: was {item['before']}",
        "moved": f"{item['action']}: {item['before']} → {item['after']}",
        "conditions": f"{item['action']}: {item['after']}, on other conditions",
    }[item["change"]]
    via = f" (through {', '.join(item['via'])})" if item["via"] else ""
    yield _marked(f"{_SIGNS[item['change']]} {what}{via}", item)
    before, after = item["conditions_before"], item["conditions_after"]
    if item["change"] != "lost":
        yield from (f"      was: {condition}" for condition in before if condition not in after)
        yield from (f"      now: {condition}" for condition in after if condition not in before)


def _marked(line: str, item: Json) -> str:
    return f"{line}  {WIDENS}" if item["widens"] else line


def replay_lines(replay: Json) -> Iterator[str]:
    counted = f"Replay of {plural(replay['calls'], 'recorded call')} since {replay['since'][:10]}"
    yield f"{counted}: {replay['changed']:,} would go differently." if replay["changed"] else f"{counted}: no change."
    for change in replay["changes"]:
        yield f"  {replay_sentence(change)}"
        for example in change["examples"]:
            yield f"      {example['time']} call {example['call']}: {json.dumps(example['params'], ensure_ascii=False)}"


def replay_sentence(change: Json) -> str:
    recorded = _RECORDED[change["before"]].replace("were", "was" if change["count"] == 1 else "were")
    calls = f"{plural(change['count'], 'call')} of {change['action']} by {change['agent']}"
    return f"{calls} that {recorded} would {_WOULD[change['after']]}"


def as_text(plan: Json) -> str:
    return "\n".join(map(visible, [headline(plan), *lines(plan)]))


def as_markdown(plan: Json) -> str:
    """All that comes from the config is inside one fence, where a forge makes nothing of it."""
    body = "\n".join(map(visible, lines(plan))).strip("\n")
    if len(body) > _COMMENT_CHARACTERS:
        body = body[:_COMMENT_CHARACTERS].rpartition("\n")[0] + "\n\n[cut: `remit plan` prints all of it]"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    summary = f"⚠️ **{headline(plan)}**" if plan["widens"] else headline(plan)
    return f"### Remit plan\n\n{summary}\n" + (f"\n{fence}diff\n{body}\n{fence}\n" if body else "")
