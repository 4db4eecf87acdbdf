"""Writing an MCP server's tools into its plugin file. Comments, and whatever people added to an action, stay."""

import hashlib
import io
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from remit.config.actions import Operation
from remit.config.files import File, read_file
from remit.config.plugins import ActionEntry, PluginFile
from remit.config.yamlfile import read_yaml
from remit.errors import Invalid
from remit.jsontext import canonical, digest_of
from remit.targets.mcp.pins import PINNED, differences, pinned_fields
from remit.text import visible

_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_.-]|^[.-]")
_PLAIN = re.compile(r"[A-Za-z][^\n:?]*")
_LINE_CHARACTERS = 90


@dataclass
class Pinning:
    data: bytes
    """The plugin file with the new and changed tools written in."""
    added: list[str] = field(default_factory=list)
    changed: dict[str, list[str]] = field(default_factory=dict)
    """Each action that differs, and in which keys."""
    gone: list[str] = field(default_factory=list)
    """Actions whose tool is no longer offered. They stay in the file, since rules may name them."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Each tool that cannot be an action, and why."""
    digest: str = ""
    """Names the new and changed definitions, whatever else the file holds."""


def pin_tools(file: File[PluginFile], tools: Iterable[dict[str, Any]]) -> Pinning:
    actions, offered = file.model.actions, {tool["name"]: tool for tool in tools}
    pinning = Pinning(file.data)
    pinning.gone = [name for name, entry in actions.items() if (entry.tool or name) not in offered]
    wanted = {name: offered[entry.tool or name] for name, entry in actions.items() if name not in pinning.gone}
    known = {tool["name"] for tool in wanted.values()}
    wanted |= {_action_name(name, actions): tool for name, tool in offered.items() if name not in known}
    edits = {}
    for name, tool in wanted.items():
        keys = differences(actions[name], tool) if name in actions else []
        if name in actions and not keys:
            continue
        if fault := _fault(name, tool):
            pinning.skipped[tool["name"]] = fault
            continue
        edits[name] = tool
        if keys:
            pinning.changed[name] = keys
        else:
            pinning.added.append(name)
    if edits:
        try:
            pinning.data = _rewritten(file, edits)
        except YAMLError:
            raise Invalid(f"{file.path} cannot be edited by a program; simplify its YAML") from None
        _check(file, edits, pinning.data)
        pinning.digest = digest_of({name: pinned_fields(edits[name]) for name in edits})
    return pinning


def _action_name(tool: str, taken: Iterable[str]) -> str:
    if 0 < len(tool) <= 128 and not _NOT_IN_NAMES.search(tool) and tool not in taken:
        return tool
    return f"{_NOT_IN_NAMES.sub('_', tool)[:100]}_{hashlib.sha256(tool.encode()).hexdigest()[:8]}"


def _new_entry(name: str, tool: dict[str, Any]) -> dict[str, Any]:
    # The hint takes effect only through `read_only`, which the reviewer sees and may change.
    own = {"tool": tool["name"] != name and tool["name"], "read_only": _hints_read_only(tool.get("annotations"))}
    return {key: value for key, value in own.items() if value} | pinned_fields(tool)


def _hints_read_only(annotations: dict[str, Any] | None) -> bool:
    return (annotations or {}).get("readOnlyHint") is True


def _fault(name: str, tool: dict[str, Any]) -> str:
    """Why the tool would make the file invalid. One such tool must not keep the others out."""
    if "fault" in tool:
        return str(tool["fault"])
    try:
        canonical(tool)
        text = _as_yaml({"actions": {name: _styled(_new_entry(name, tool))}})
        entry = ActionEntry.model_validate(read_yaml(text.encode()).value["actions"][name])
    except (Invalid, TypeError, ValidationError) as error:
        return f"its definition cannot be written down: {str(error).splitlines()[0]}"
    if differences(entry, tool) or not tool["name"]:
        return "its definition cannot be written down exactly"
    return next((message for _, message in Operation(name, entry, PluginFile(protocol="mcp")).problems()), "")


def _rewritten(file: File[PluginFile], edits: dict[str, dict[str, Any]]) -> bytes:
    as_json = file.path.endswith(".json")
    original = file.data.decode(json.detect_encoding(file.data))
    text = original.replace("\r\n", "\n")
    document = json.loads(text) if as_json else _yaml().load(text)
    if not document.get("actions"):
        document["actions"] = {}
    for name, tool in edits.items():
        entry, new = document["actions"].get(name), _new_entry(name, tool)
        new = new if as_json else {key: _styled(value) for key, value in new.items()}
        if entry is None:
            document["actions"][name] = new
            continue
        before = file.model.actions[name]
        keys = [*differences(before, tool), "params", "required", "extra_params"]
        if _hints_read_only(before.annotations) != _hints_read_only(tool.get("annotations")) and before.input_schema:
            keys.append("read_only")
        for key in [key for key in ("read_only", *PINNED, *keys) if key in keys]:
            if key in new:
                entry[key] = new[key]
            else:
                entry.pop(key, None)
    written = json.dumps(document, indent=2) + "\n" if as_json else _as_yaml(document, kept=text)
    return (written.replace("\n", "\r\n") if "\r\n" in original else written).encode()


def _check(file: File[PluginFile], edits: dict[str, dict[str, Any]], data: bytes) -> None:
    written = read_file(f"(discovered) {file.path}", data, PluginFile)
    if not isinstance(written, File):
        raise Invalid(f"the tools cannot be written into {file.path}: {written[0].message}")
    for name, entry in written.model.actions.items():
        before = file.model.actions.get(name)
        if (
            differences(entry, edits[name])
            if name in edits
            else not before or entry.model_dump() != before.model_dump()
        ):
            raise Invalid(f"in {file.path}, '{name}' shares its definition through a YAML anchor; write it out in full")


def _yaml() -> YAML:
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.preserve_quotes, yaml.width = True, 2**30
    yaml.representer.add_representer(type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null"))
    return yaml


def _as_yaml(document: Any, kept: str = "") -> str:
    """With invisible characters escaped in the new lines, so that none can hide from a reviewer in any viewer."""
    output, own_lines = io.StringIO(), set(kept.split("\n"))
    _yaml().dump(document, output)
    lines = output.getvalue().split("\n")
    return "\n".join(line if line in own_lines or '"' not in line else visible(line) for line in lines)


def _styled(value: Any) -> Any:
    """Short collections on one line, long texts as blocks, and quotes around anything that needs escapes."""
    if isinstance(value, str):
        if visible(value, keep="\n") != value:
            return DoubleQuotedScalarString(value)
        if "\n" in value.strip() and value[0].isalnum() and not value.endswith("\n\n") and " \n" not in value + "\n":
            return LiteralScalarString(value)
        return value if _PLAIN.fullmatch(value) else DoubleQuotedScalarString(value)
    if not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        styled: Any = CommentedSeq(map(_styled, value))
    else:
        styled = CommentedMap((_styled(key), _styled(item)) for key, item in value.items())
    if len(spelled := json.dumps(value)) <= _LINE_CHARACTERS and "\\n" not in spelled:
        styled.fa.set_flow_style()
    return styled
