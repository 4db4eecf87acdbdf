"""The schemas of any OpenAPI version as JSON Schema 2020-12, for requests.

Where a schema is unclear the result accepts more, never less: the target still has the last word.
"""

import contextlib
import functools
import json
import math
import re
from dataclasses import dataclass
from typing import Any

import jsonschema_rs

from remit.catalogue.importing.references import References
from remit.catalogue.importing.report import Imported, Inexpressible
from remit.catalogue.importing.values import as_list, as_map, as_text, as_texts, prose, sentences, unused

Schema = dict[str, Any]

_TYPES = {
    **{name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")},
    "file": "string",
    "int": "integer",
    "long": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
}
_TYPE_OF = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_NESTING = ("properties", "items", "additionalProperties", "allOf", "anyOf", "oneOf")
_UNCHECKED = ("not", "if", "patternProperties", "prefixItems", "contains", "dependentRequired", "dependentSchemas")
_USELESS_FORMATS = ("", "int32", "int64", "uint64", "float", "double", "binary", "string")
_KEY_CHARACTERS = 200  # YAML has no room for a very long key.


@dataclass(frozen=True, slots=True)
class Detail:
    action_characters: int
    parameter_characters: int
    depth: int


class Schemas:
    def __init__(self, references: References, detail: Detail, report: Imported) -> None:
        self.references = references
        self.detail = detail
        self.where = ""
        """What is being converted, for notes."""
        self._report = report
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()
        self._waiting: list[str] = []

    def note(self, what: str) -> None:
        self._report.note(self.where, what)

    def definitions(self) -> dict[str, Schema]:
        """Everything that the schemas converted so far refer to."""
        defs = {}
        while self._waiting:
            self.where = self._waiting.pop()
            defs[self._names[self.where]] = self.convert(self.references.target(self.where))
        return dict(sorted(defs.items()))

    def convert(self, node: object, depth: int = 0) -> Schema:
        source = as_map(node)
        if isinstance(source.get("$ref"), str):
            return self._referred(source, depth)
        schema = self._constraints(source)
        if depth < self.detail.depth:
            schema |= self._members(source, depth + 1) | self._combinations(source, depth + 1)
        elif any(key in source for key in _NESTING) and depth > 4:
            self.note(f"what is nested more than {depth} levels deep is not checked")
        if schema.get("type") == "array" and "enum" in schema:  # Often written one level too high.
            schema["items"] = {"enum": schema.pop("enum")} | schema.get("items", {})
        for key in _UNCHECKED:
            if key in source:
                self.note(f"`{key}` in a schema is not checked")
        if len(schema.get("allOf", ())) == 1 and not schema["allOf"][0].keys() & schema.keys():
            schema = schema.pop("allOf")[0] | schema
        return self._described(_nullable(schema) if _is_nullable(source) else schema, source)

    def _described(self, schema: Schema, source: Schema) -> Schema:
        # Remit sends a `default` itself, which would reset fields in an update. So it is only mentioned.
        default = source.get("default")
        shown = json.dumps(default) if _is_scalar(default) and default not in (None, "") else ""
        description = sentences(
            "Deprecated." if source.get("deprecated") is True else "",
            prose(source.get("description"), self.detail.parameter_characters),
            f"Default: {shown}." if 0 < len(shown) < 60 and self.detail.parameter_characters else "",
        )
        return schema | {"description": description} if description else schema

    def _referred(self, source: Schema, depth: int) -> Schema:
        reference = source["$ref"]
        try:
            target = self.references.followed(source)
        except Inexpressible as error:
            self.note(f"any value is accepted, since {error}")
            return self._described({}, source)
        if not any(key in target for key in _NESTING) and len(as_list(target.get("enum"))) <= 12:
            return self.convert(target, depth)
        if self.detail.depth <= 1:
            return self.convert(target, self.detail.depth)
        if reference not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]+", "_", reference.rpartition("/")[2])[:100] or "schema"
            self._names[reference] = unused(name, self._taken)
            self._taken.add(self._names[reference])
            self._waiting.append(reference)
        schema = {"$ref": f"#/$defs/{self._names[reference]}"}
        return self._described(_nullable(schema) if _is_nullable(source) else schema, source)

    def _constraints(self, source: Schema) -> Schema:
        schema: Schema = {}
        named = as_texts(source.get("type")) or [as_text(source.get("type"))]
        types = list(dict.fromkeys(_TYPES.get(name.lower(), "") for name in named))
        values = [source["const"]] if "const" in source else as_list(source.get("enum"))
        listed = bool(values) and all(map(_is_scalar, values))
        fitting = {*types, "integer"} if "number" in types else set(types)
        contradicted = listed and types != ["array"] and not fitting & {_TYPE_OF[type(value)] for value in values}
        if all(types):
            schema["type"] = types[0] if len(types) == 1 else types
        if contradicted and all(types):
            self.note("an `enum` that does not fit its `type` is not checked")
        elif listed:
            schema["enum"] = list({repr(value): value for value in values}.values())
        if as_text(source.get("format")) not in _USELESS_FORMATS:
            schema["format"] = prose(source["format"], 40)
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if _is_number(source.get(bound)):
                schema[exclusive if source.get(exclusive) is True else bound] = source[bound]
            if _is_number(source.get(exclusive)):
                schema[exclusive] = source[exclusive]
        if _is_number(source.get("multipleOf")) and source["multipleOf"] > 0:
            schema["multipleOf"] = source["multipleOf"]
        schema |= {key: int(source[key]) for key in _COUNTS if _is_number(source.get(key)) and source[key] >= 1}
        if source.get("uniqueItems") is True and "array" in types:
            schema["uniqueItems"] = True
        if pattern := as_text(source.get("pattern")):
            if _is_pattern(pattern):
                schema["pattern"] = pattern
            else:
                self.note(f"the pattern {pattern[:80]} is not one that JSON Schema reads, so it is not checked")
        return schema

    def _members(self, source: Schema, depth: int) -> Schema:
        schema: Schema = {}
        properties = as_map(source.get("properties"))
        sent = {name: value for name, value in properties.items() if self.is_sent(name, value)}
        if sent:
            schema["properties"] = {name: self.convert(value, depth) for name, value in sent.items()}
        if required := [name for name in as_texts(source.get("required")) if name in sent or name not in properties]:
            schema["required"] = required
        further = source.get("additionalProperties")
        if "patternProperties" not in source and "allOf" not in source:
            if further is False and sent:
                schema["additionalProperties"] = False
            elif converted := self.convert(further, depth) if further else None:
                schema["additionalProperties"] = converted
        if isinstance(source.get("items"), dict) and "prefixItems" not in source:
            schema["items"] = self.convert(source["items"], depth)
        return schema

    def _combinations(self, source: Schema, depth: int) -> Schema:
        schema: Schema = {}
        if parts := [part for node in as_list(source.get("allOf")) if (part := self.convert(node, depth))]:
            schema["allOf"] = parts
        # Vendors' `oneOf` choices often overlap, and would then refuse every value.
        if choices := as_list(source.get("oneOf")) + as_list(source.get("anyOf")):
            schema["anyOf"] = [self.convert(choice, depth) for choice in choices]
        return schema

    def resolved(self, node: object) -> Schema:
        """The schema behind any `$ref`, unconverted. One that cannot be found is empty."""
        with contextlib.suppress(Inexpressible):
            return self.references.followed(node)
        return {}

    def is_sent(self, name: str, node: object) -> bool:
        return len(name) <= _KEY_CHARACTERS and self.resolved(node).get("readOnly") is not True


def _is_number(value: Any) -> bool:
    return abs(value) < 2**63 if type(value) is int else type(value) is float and math.isfinite(value)


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, str | bool) or _is_number(value)


def _is_nullable(source: Schema) -> bool:
    return source.get("nullable") is True or source.get("x-nullable") is True


def _nullable(schema: Schema) -> Schema:
    if schema.keys() == {"anyOf"}:
        return {"anyOf": [*schema["anyOf"], {"type": "null"}]}
    if schema.keys() & {"$ref", "allOf", "anyOf"}:
        return {"anyOf": [schema, {"type": "null"}]}
    if "type" in schema:
        schema["type"] = list(dict.fromkeys([*(as_list(schema["type"]) or [schema["type"]]), "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


@functools.lru_cache(maxsize=1024)
def _is_pattern(pattern: str) -> bool:
    if re.fullmatch(r"/\^.*/[a-z]*|/.*\$/[a-z]*", pattern):  # A JavaScript literal, which would match nothing.
        return False
    try:
        jsonschema_rs.validator_for({"pattern": pattern})
    except ValueError:
        return False
    return True
