"""An action of a plugin, with its defaults settled and its parameters placed."""

import contextlib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jsonschema_rs

from remit.config.expressions import Expression
from remit.config.plugins import FRAMING_HEADERS, HEADER_NAME, ActionEntry, Handling, PluginFile
from remit.config.yamlfile import Location
from remit.errors import Invalid
from remit.text import did_you_mean

PLACEHOLDER = re.compile(r"\{(\+?)([^{}]+)\}")
_PLACES = ("path", "query", "header", "body")
_STYLES = ("repeat", "comma", "space", "pipe", "deep")
_OWN_KEYWORDS = ("in", "as", "style")
_REFERENCE = "#/$defs/"
_NAME_MORE_PARAMETERS = frozenset({"$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas"})


@dataclass(frozen=True, slots=True)
class Placement:
    place: str
    name: str
    style: str = "repeat"


class Operation:
    """One action as any system of its plugin performs it."""

    def __init__(self, name: str, entry: ActionEntry, plugin: PluginFile) -> None:
        inherited = (plugin.model_fields_set & Handling.model_fields.keys()) - entry.model_fields_set
        own_headers = {header.lower() for header in entry.headers}
        shared_headers = {
            header: value for header, value in plugin.headers.items() if header.lower() not in own_headers
        }
        self.name = name
        self.plugin = plugin
        self.spec = entry.model_copy(
            update={key: getattr(plugin, key) for key in inherited}
            | {"headers": shared_headers | entry.headers, "defs": {}}
        )
        self.method = entry.method if plugin.protocol == "http" else ""
        self.read_only = self.method in ("GET", "HEAD") if self.spec.read_only is None else self.spec.read_only
        self.path_params = [found[2] for found in PLACEHOLDER.finditer(entry.path or "")]
        self.default_place = "query" if self.method in ("GET", "HEAD", "DELETE") and not entry.body else "body"
        self.input_schema = entry.input_schema or self._schema(plugin.defs | entry.defs if entry.defs else plugin.defs)
        properties = self.input_schema.get("properties")
        self.properties: dict[str, Any] = properties if isinstance(properties, dict) else {}
        self.defaults = {
            key: schema["default"]
            for key, schema in self.properties.items()
            if isinstance(schema, dict) and schema.get("default") is not None
        }
        self.open_ended = self.input_schema.get("additionalProperties", not self.properties) is not False
        if entry.input_schema:
            self._bear_with(entry.input_schema)

    def _bear_with(self, schema: dict[str, Any]) -> None:
        """A server's schema is not the user's to mend. It may name parameters elsewhere, or have unfit defaults."""
        with contextlib.suppress(ValueError, jsonschema_rs.ReferencingError):  # `problems` reports these.
            for misfit in self._validator.iter_errors(dict(self.defaults)) if self.defaults else ():
                self.defaults.pop(next(iter(misfit.instance_path), ""), None)
        required = schema.get("required")
        unlisted = isinstance(required, list) and any(str(name) not in self.properties for name in required)
        self.open_ended = self.open_ended or unlisted or not _NAME_MORE_PARAMETERS.isdisjoint(schema)

    def _schema(self, defs: dict[str, Any]) -> dict[str, Any]:
        properties: dict[str, Any] = {name: {"type": ["string", "integer"]} for name in self.path_params}
        for name, schema in self.spec.params.items():
            properties[name] = {key: value for key, value in (schema or {}).items() if key not in _OWN_KEYWORDS}
        whole: dict[str, Any] = {"type": "object", "properties": properties}
        wanted = dict.fromkeys([*self.path_params, *self.spec.required])
        if required := [name for name in wanted if properties.get(name, {}).get("default") is None]:
            whole["required"] = required
        whole["additionalProperties"] = self.spec.extra_params
        if defs and (used := _definitions_used(properties, defs)):
            whole["$defs"] = used
        return whole

    @functools.cached_property
    def placements(self) -> dict[str, Placement]:
        placed = {name: Placement("path", name) for name in self.path_params}
        for name, schema in self.spec.params.items():
            keywords = schema or {}
            place = keywords.get("in") or ("path" if name in placed else self.default_place)
            placed[name] = Placement(place, keywords.get("as", name), keywords.get("style", "repeat"))
        return placed

    @functools.cached_property
    def always_present(self) -> frozenset[str]:
        return frozenset([*self.input_schema.get("required", ()), *self.defaults])

    @functools.cached_property
    def _validator(self) -> Any:
        return _validator_for(self.input_schema)

    def checked(self, params: object) -> dict[str, Any]:
        """The parameters after defaults. `Invalid` names each one that is wrong."""
        if not isinstance(params, dict):
            raise Invalid('the parameters must be a JSON object, like {"id": 1}')
        complete = self.defaults | params if self.defaults else params
        if self._validator.is_valid(complete) and (self.open_ended or params.keys() <= self.properties.keys()):
            return complete
        known = self.open_ended or params.keys() <= self.properties.keys()
        if self.spec.input_schema and known and self._validator.is_valid(params):
            return params  # A default excludes a parameter that was given.
        raise InvalidParameters(dict(self._faults(complete)))

    def _faults(self, params: dict[str, Any]) -> Iterator[tuple[str, str]]:
        kinds = jsonschema_rs.ValidationErrorKind
        for name in [] if self.open_ended else [name for name in params if name not in self.properties][:20]:
            yield name[:100], f"no such parameter{did_you_mean(name, self.properties)}"
        for error, _ in zip(self._validator.iter_errors(params), range(50), strict=False):
            where = ".".join(map(str, error.instance_path))
            if not where and isinstance(error.kind, kinds.Required):
                yield str(error.kind.property), "it is required"
            elif where or not isinstance(error.kind, kinds.AdditionalProperties | kinds.FalseSchema):
                message = error.message
                yield where or "parameters", message if len(message) < 300 else f"{message[:100]} … {message[-150:]}"

    def problems(self) -> Iterator[tuple[Location, str]]:
        """What is wrong with the action's own definition."""
        yield from self._schema_problems()
        if self.plugin.protocol == "http":
            yield from self._request_problems()
        for key in ("body", "failed_when", "select", "usage"):
            expression: Expression | None = getattr(self.spec, key)
            for name in sorted(expression.parameters[0]) if expression and not self.open_ended else ():
                if name not in self.properties:
                    yield (key,), f"there is no parameter '{name}'{did_you_mean(name, self.properties)}"

    def _schema_problems(self) -> Iterator[tuple[Location, str]]:
        for name in self.spec.required:
            if name not in self.properties and not self.open_ended:
                yield ("required",), f"there is no parameter '{name}'{did_you_mean(name, self.properties)}"
        try:
            validator = _validator_for(self.input_schema)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            steps = getattr(error, "instance_path", [])[1:]
            yield ("params", *steps), f"this is not a valid JSON Schema: {str(error).splitlines()[0]}"
            return
        for misfit in validator.iter_errors(self.defaults) if self.defaults else ():
            if misfit.instance_path:
                yield ("params", misfit.instance_path[0]), f"the default does not fit the schema: {misfit.message}"
        for name, schema in self.spec.params.items():
            for keyword in [key for key in schema or () if key not in _KEYWORDS and not key.startswith(("x-", "$"))]:
                yield ("params", name, keyword), f"unknown key '{keyword}'{did_you_mean(keyword, _KEYWORDS)}"

    def _request_problems(self) -> Iterator[tuple[Location, str]]:
        path = self.spec.path
        if path is None:
            yield (), "the key 'path' is missing; add it"
        elif not re.fullmatch(r"(/[^\s#\\{}]*)?", bare := PLACEHOLDER.sub("x", path)):
            yield ("path",), "write a path like /tickets/{id}; the host belongs in the system's `url`"
        elif {".", ".."} & set(bare.partition("?")[0].lower().replace("%2e", ".").split("/")):
            yield ("path",), "a path must not hold . or .. segments"
        auth = self.plugin.auth
        reserved = FRAMING_HEADERS | ({(auth.name or "authorization").lower()} if auth.type != "none" else set())
        for name, placed in self.placements.items():
            if placed.place not in _PLACES or placed.style not in _STYLES or not isinstance(placed.name, str):
                yield ("params", name), f"`in` is one of {', '.join(_PLACES)}; `style` one of {', '.join(_STYLES)}"
            elif (placed.place == "path") != (name in self.path_params):
                yield ("params", name), f"a parameter is `in: path` exactly when the path holds {{{name}}}"
            elif placed.place == "header" and (
                placed.name.lower() in reserved or not HEADER_NAME.fullmatch(placed.name)
            ):
                yield ("params", name), f"a parameter cannot set the header {placed.name!r}; remove it"


class InvalidParameters(Invalid):
    def __init__(self, faults: dict[str, str]) -> None:
        super().__init__("; ".join(f"{name}: {fault}" for name, fault in faults.items()))
        self.names = list(faults)


def _validator_for(schema: dict[str, Any]) -> Any:
    return jsonschema_rs.validator_for(schema, offline=True)


def _definitions_used(schema: object, defs: dict[str, Any]) -> dict[str, Any]:
    used: dict[str, Any] = {}
    waiting = [schema]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting.extend(node)
        elif isinstance(node, dict):
            waiting.extend(node.values())
            reference = node.get("$ref")
            name = reference.removeprefix(_REFERENCE).partition("/")[0] if isinstance(reference, str) else None
            if name in defs and name not in used:
                used[name] = defs[name]
                waiting.append(defs[name])
    return used


# A misspelt keyword would constrain nothing, and JSON Schema itself lets it pass.
_KEYWORDS = frozenset(
    """in as style type enum const default title description examples example format deprecated readOnly writeOnly
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern contentEncoding
    contentMediaType contentSchema items prefixItems contains minContains maxContains minItems maxItems uniqueItems
    unevaluatedItems properties patternProperties additionalProperties unevaluatedProperties propertyNames required
    dependentRequired dependentSchemas minProperties maxProperties allOf anyOf oneOf not if then else""".split()  # noqa: SIM905
)
