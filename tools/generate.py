"""Write the files that are derived from the source: the JSON Schemas and the reference pages."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click

from remit.cli.main import remit
from remit.config.files import MODELS
from remit.limits import Limits

ROOT = Path(__file__).parents[1]
SCHEMA_NAMES = {"remit": "remit", "lock": "catalogue-lock", "tests": "policy-tests"}
NOTICE = "<!-- `make generated` writes this page from the source. -->"


def generated() -> dict[str, str]:
    schemas = {kind: model.model_json_schema() for kind, model in MODELS.items()}
    files = {
        f"schemas/{SCHEMA_NAMES.get(kind, kind.removesuffix('s'))}.json": json.dumps(
            {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema, indent=2
        )
        for kind, schema in schemas.items()
    }
    files["docs/reference/config.md"] = "\n".join(config_page(schemas))
    files["docs/reference/cli.md"] = "\n".join(cli_page())
    files["docs/reference/limits.md"] = "\n".join(limits_page())
    return {path: text.rstrip() + "\n" for path, text in files.items()}


def config_page(schemas: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield f"# Config keys\n\n{NOTICE}\n\n[Writing config](../config.md) explains how these fit together."
    titles = {"remit": "remit.yaml", "lock": "catalogue.lock"}
    shown: set[str] = set()
    for kind, schema in schemas.items():
        yield f"\n## `{titles.get(kind, f'{kind}/NAME.yaml')}`"
        yield from key_table(schema)
        for name, part in schema.get("$defs", {}).items():
            if name not in shown and "properties" in part:
                shown.add(name)
                yield f"\n### {name}"
                yield from key_table(part)


def key_table(schema: dict[str, Any]) -> Iterator[str]:
    if "description" in schema:
        yield f"\n{schema['description']}"
    if "properties" in schema:
        yield "\n| Key | Type | Default | Meaning |\n| --- | --- | --- | --- |"
    for key, value in schema.get("properties", {}).items():
        default = "required" if key in schema.get("required", ()) else ""
        if value.get("default") not in (None, ""):
            default = f"`{json.dumps(value['default'])}`"
        yield f"| `{key}` | {type_of(value)} | {default} | {' '.join(value.get('description', '').split())} |"


def type_of(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if "anyOf" in schema:
        return " or ".join(type_of(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    if schema.get("type") == "array":
        return f"list of {type_of(schema['items'])}"
    values = schema.get("additionalProperties") or next(iter(schema.get("patternProperties", {}).values()), None)
    if isinstance(values, dict):
        return f"map of {type_of(values)}"
    kind = schema.get("type", "any")
    return f"like `{schema['examples'][0]}`" if "examples" in schema else "CEL" if isinstance(kind, list) else kind


def limits_page() -> Iterator[str]:
    yield f"# Limits\n\n{NOTICE}\n"
    yield "Set a variable in the environment of `remit` to change its limit. Its name gives the unit."
    yield "\n| Variable | Default | Bounds |\n| --- | --- | --- |"
    for limit in dataclasses.fields(Limits):
        yield f"| `REMIT_LIMIT_{limit.name.upper()}` | {limit.default:,} | {get_args(limit.type)[1]} |"


def cli_page() -> Iterator[str]:
    yield f"# Commands\n\n{NOTICE}\n"
    yield "Commands that talk to a controller read `REMIT_URL` and `REMIT_TOKEN`, or else what `remit login` saved."
    yield "The exit status is 0 for done, 1 for refused or problems found, 2 for wrong usage"
    yield "and 3 for what waits for a person."
    yield "Prompts appear only on a terminal, and an id can be shortened to its first characters."
    yield from commands_under(click.Context(remit, info_name="remit", terminal_width=110, max_content_width=110))


def commands_under(context: click.Context) -> Iterator[str]:
    group = context.command
    assert isinstance(group, click.Group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        assert command
        inner = click.Context(command, context, name, **command.context_settings, help_option_names=[])
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield f"\n## {inner.command_path}\n\n```\n{command.get_help(inner)}\n```"
        if isinstance(command, click.Group):
            yield from commands_under(inner)


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).parent.mkdir(exist_ok=True)
        (ROOT / path).write_text(text, encoding="utf-8")
