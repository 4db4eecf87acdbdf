"""Covey's JSON manifest. It has no parameter schemas, so its actions accept further parameters."""

import json
import re
from dataclasses import dataclass
from typing import Any

from remit.catalogue.importing.endpoints import METHODS
from remit.catalogue.importing.manifest import advise_system, write_plugin
from remit.catalogue.importing.report import Imported, Inexpressible, Selection
from remit.catalogue.importing.values import action_path, as_list, as_map, as_text, prose, snake_case, unused
from remit.config.plugins import SECRET_REFERENCE
from remit.errors import Invalid
from remit.text import visible

_READ = ("name", "label", "description", "prompt_doc", "auth", "actions", "webhook", "probe", "poll", "scopes")
_NOT_A_FIELD = re.compile(r"\W|^\d|^(in|true|false|null)?$", re.ASCII)


@dataclass(frozen=True, slots=True)
class _Entry:
    name: str
    source: dict[str, Any]

    @property
    def tags(self) -> list[str]:
        return [scope] if (scope := as_text(self.source.get("scope"))) else []

    @property
    def labels(self) -> list[str]:
        path = as_text(self.source.get("path"))
        return [self.name, path, f"{as_text(self.source.get('method'))} {path}"]


def import_covey(document: dict[str, Any], name: str, selection: Selection) -> Imported:
    entries = [_Entry(key, as_map(source)) for key, source in as_map(document["actions"]).items()]
    if not entries:
        raise Invalid("the manifest has nothing under `actions`")
    chosen = selection.among(entries)
    report = Imported("a Covey manifest", selected=len(chosen))
    actions: dict[str, Any] = {}
    for entry in chosen:
        try:
            actions[unused(snake_case(entry.name) or "action", actions)] = _action(entry, report)
        except Inexpressible as error:
            report.skip(f"actions.{entry.name}", error)
    given = as_map(document.get("auth"))
    value = as_text(given.get("format")) or "Bearer {token}"
    if not SECRET_REFERENCE.search(value):
        raise Invalid("auth.format has no {token}; a credential must not be written into a plugin")
    auth = {"type": "header", "name": as_text(given.get("header")) or "Authorization", "value": value}
    webhook, events = _webhook(as_map(document.get("webhook")), report)
    texts = [as_text(document.get(key)).strip() for key in ("description", "prompt_doc")]
    plugin = {
        "title": prose(document.get("label"), 80),
        "description": visible("\n\n".join(filter(None, texts)).replace("\r\n", "\n"), keep="\n"),
        "auth": auth,
        "probe": _probe(as_map(document.get("probe")), actions, report),
        "actions": actions,
        "webhook": webhook,
        "events": events | _polls(as_map(document.get("poll")), actions, report),
    }
    for scope in dict.fromkeys(tag for entry in chosen for tag in entry.tags):
        members = ", ".join(snake_case(entry.name) for entry in chosen if scope in entry.tags)
        report.note(f"scope {scope}", f"a plugin has no scopes; a role can grant its actions: {members}")
    for key in [key for key in document if key not in _READ]:
        report.note(key, "a plugin has no such key")
    write_plugin(report, name, plugin)
    advise_system(report, name, auth)
    if webhook:
        report.next_steps.append(f"Run `remit secret set {name} webhook` with the key that signs deliveries")
    return report


def _action(entry: _Entry, report: Imported) -> dict[str, Any]:
    source, where = entry.source, f"actions.{entry.name}"
    method = as_text(source.get("method")).upper()
    if method.lower() not in METHODS or not as_text(source.get("path")):
        raise Inexpressible("it needs a `path` and a `method` such as GET or POST")
    action = {"description": prose(source.get("doc"), 2000), "method": method}
    action |= {"path": action_path(as_text(source["path"]))}
    if source.get("subject"):
        report.note(where, f"rules name the action itself, not the subject '{as_text(source['subject'])}'")
    for rule in map(as_map, as_list(source.get("subject_when"))):
        present, value = _field(as_text(rule.get("param")), "params")
        condition = f"{present} && {value} == {json.dumps(rule.get('equals'))}"
        report.note(where, f"for the subject '{as_text(rule.get('subject'))}', write a rule with `when: {condition}`")
    if method == "DELETE":
        report.note(where, "parameters that the path does not take go in the query, not in a body")
    return {key: value for key, value in action.items() if value} | {"extra_params": True}


def _reading(source: dict[str, Any], wanted: str, description: str, actions: dict[str, Any]) -> str:
    """The name of a GET action for the path in `source`, which is added if there is none."""
    path = action_path(as_text(source.get("path")))
    if "{" in path:
        raise Inexpressible("its path takes a parameter")
    for name, action in actions.items():
        if (action["method"], action["path"]) == ("GET", path):
            return name
    name = unused(wanted, actions)
    actions[name] = {"description": description, "method": "GET", "path": path}
    return name


def _probe(source: dict[str, Any], actions: dict[str, Any], report: Imported) -> str:
    if source.get("identity_field"):
        report.note("probe.identity_field", "the probe gives its whole result")
    try:
        return _reading(source, "whoami", "Test the connection.", actions) if source else ""
    except Inexpressible as error:
        report.note("probe", f"left out, since {error}")
        return ""


def _field(dotted: str, root: str = "body") -> tuple[str, str]:
    """CEL that tests for a dotted field, and CEL that reads it."""
    tests, value = [], root
    for step in dotted.split("."):
        quoted = json.dumps(step, ensure_ascii=False)
        tests.append(f"{quoted} in {value}" if _NOT_A_FIELD.search(step) else f"has({value}.{step})")
        value += f"[{quoted}]" if _NOT_A_FIELD.search(step) else f".{step}"
    return " && ".join(tests), value


def _webhook(source: dict[str, Any], report: Imported) -> tuple[dict[str, str], dict[str, Any]]:
    if not source:
        return {}, {}
    if source.get("signature") not in ("hmac-sha1", "hmac-sha256"):
        report.note("webhook", "left out, since Remit takes only signed deliveries; poll instead")
        return {}, {}
    event = {"description": "The system sent a webhook."}
    ignored = []
    for rule in map(as_map, as_list(source.get("ignore_when"))):
        present, value = _field(as_text(rule.get("field")))
        text = rule.get("equals") if isinstance(rule.get("equals"), str) else json.dumps(rule.get("equals"))
        # Covey compares as text, so "true" and "7" match the boolean and the number too.
        also = f", {text}" if re.fullmatch(r"true|false|-?[0-9]{1,18}", str(text)) else ""
        ignored.append(f"!({present} && {value} in [{json.dumps(text, ensure_ascii=False)}{also}])")
    if ignored:
        event["when"] = " && ".join(ignored)
        report.note("webhook.ignore_when", "kept as `when`; check that it names the account that Remit acts as")
    if title := as_text(source.get("title_field")):
        event["title"] = '{} ? {} : "Webhook"'.format(*_field(title))
    for key in ("id_field", "event_id_field", "body_field"):
        if source.get(key):
            report.note(f"webhook.{key}", "a wake-up carries the whole delivery, and is told apart by its content")
    header = as_text(source.get("signature_header")) or "X-Hub-Signature"
    return {"signature": source["signature"], "header": header}, {"delivery": event}


def _polls(polls: dict[str, Any], actions: dict[str, Any], report: Imported) -> dict[str, Any]:
    events: dict[str, Any] = {}
    for kind, node in polls.items():
        source, name = as_map(node), unused(snake_case(f"{kind[:80]} work"), events)
        try:
            poll = {"action": _reading(source, f"poll_{name}", "List the work that is waiting.", actions)}
        except Inexpressible as error:
            report.note(f"poll.{kind}", f"left out, since {error}")
            continue
        items = as_text(source.get("items_field"))
        events[name] = {"description": "An item is new or has changed."}
        events[name]["poll"] = poll | {"items": _field(items)[1] if items else "body"}
        if changed := as_text(source.get("signature_field")):
            events[name]["id"] = f'(has(body.id) ? string(body.id) : "") + "@" + string({_field(changed)[1]})'
    return events
