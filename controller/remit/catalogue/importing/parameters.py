"""An operation's path, query and header parameters."""

import re
from typing import Any

from remit.catalogue.importing.draft import Draft, list_style
from remit.catalogue.importing.report import Inexpressible
from remit.catalogue.importing.schemas import Schema, Schemas
from remit.catalogue.importing.shapes import shape_of
from remit.catalogue.importing.values import as_list, as_map, as_text, prose, sentences
from remit.config.actions import PLACEHOLDER
from remit.config.plugins import FRAMING_HEADERS, HEADER_NAME

_NOT_PARAMETERS = FRAMING_HEADERS | {"content-type", "authorization"}
_MANY_SEGMENTS = ("x-multi-segment", "x-ms-skip-url-encoding", "allowReserved")
# A rule on `action.method` would mean nothing if the caller could override the method.
_CONSTANT_HEADERS = ("accept", "x-http-method-override", "x-http-method", "x-method-override")


def add_parameters(
    draft: Draft, parameters: list[dict[str, Any]], schemas: Schemas, credentials: set[tuple[str, str]]
) -> None:
    """`credentials` are the places and lower-case names that carry one. They are never an agent's to set."""
    _add_path(draft, {as_text(each.get("name")): each for each in parameters if each.get("in") == "path"}, schemas)
    in_path = set(re.findall(r"[?&]([^=&]+)", draft.path))
    for parameter in parameters:
        name, place = as_text(parameter.get("name")), as_text(parameter.get("in"))
        required = parameter.get("required") is True
        if place == "path" or (place, name.lower()) in credentials or (place == "query" and name in in_path):
            continue
        if place == "header" and name.lower() in _CONSTANT_HEADERS:
            _add_constant(draft, name, parameter, schemas)
        elif place == "header" and name.lower() in _NOT_PARAMETERS:
            continue
        elif place == "query" and name:
            _add_query(draft, name, parameter, schemas)
        elif place == "header" and HEADER_NAME.fullmatch(name):
            draft.add(name, place, _as_one_text(parameter, schemas), required=required)
        elif required:
            raise Inexpressible(f"it needs the {place or 'unplaced'} parameter '{name}', which a plugin cannot send")
        else:
            schemas.note(f"the optional {place or 'unplaced'} parameter '{name}' is left out")


def _add_constant(draft: Draft, name: str, parameter: dict[str, Any], schemas: Schemas) -> None:
    source = schemas.resolved(parameter.get("schema"))
    value = prose(source.get("default") or next(iter(as_list(source.get("enum"))), ""), 200)
    if value and parameter.get("required") is True:
        draft.handling.setdefault("headers", {})[name] = value
    else:
        schemas.note(f"the header '{name}' is no parameter; set it under `headers` if it is needed")


def _schema(parameter: dict[str, Any], schemas: Schemas) -> Schema:
    if "schema" not in parameter:
        about = prose(parameter.get("description"), schemas.detail.parameter_characters)
        media = prose(next(iter(as_map(parameter.get("content"))), "text"), 60)
        return {"type": "string", "description": sentences(about, f"Written as {media}.")}
    said = {key: parameter[key] for key in ("description", "deprecated") if parameter.get(key)}
    return schemas.convert(as_map(parameter["schema"]) | said)


def _as_one_text(parameter: dict[str, Any], schemas: Schemas, separator: str = "commas") -> Schema:
    schema = _schema(parameter, schemas)
    if schemas.resolved(parameter.get("schema")).get("type") not in ("array", "object"):
        return schema
    return {"type": "string", "description": sentences(schema.get("description", ""), f"Separate with {separator}.")}


def _add_path(draft: Draft, declared: dict[str, dict[str, Any]], schemas: Schemas) -> None:
    added: dict[str, str] = {}

    def placeholder(found: re.Match[str]) -> str:
        name = found[2] if found[2] in declared else found[2].strip("+*")
        parameter = declared.get(name, {"schema": {"type": ["string", "integer"]}})
        if name not in added:
            added[name] = draft.add(name, "path", _schema(parameter, schemas))
        slashes = found[1] or found[2].strip("+*") != found[2] or any(parameter.get(key) for key in _MANY_SEGMENTS)
        prefix = {"label": ".", "matrix": f";{added[name]}="}.get(as_text(parameter.get("style")), "")
        return f"{prefix}{{{'+' if slashes else ''}{added[name]}}}"

    draft.path = PLACEHOLDER.sub(placeholder, draft.path)
    for name in [name for name in declared if name not in added]:
        schemas.note(f"the path parameter '{name}' is left out, since the path has no place for it")


def _add_query(draft: Draft, name: str, parameter: dict[str, Any], schemas: Schemas) -> None:
    required, style = parameter.get("required") is True, list_style(parameter)
    source = schemas.resolved(parameter.get("schema"))
    shape = shape_of(source, schemas) if source.get("type") == "object" or "properties" in source else None
    if parameter.get("style") == "tabDelimited":
        draft.add(name, "query", _as_one_text(parameter, schemas, "tabs"), required=required)
    elif shape and style.get("style") not in (None, "deep"):
        draft.add(name, "query", _as_one_text(parameter, schemas), required=required)
    elif shape and shape.fields and not style:
        for field, nodes in shape.fields.items():
            draft.add(field, "query", schemas.convert(nodes[0]), required=required and field in shape.required)
    else:
        if shape and not style:
            schemas.note(f"the keys of '{name}' are sent as {name}[key], not as query parameters of their own")
        is_scalar = source.get("type") in ("string", "integer", "number", "boolean")
        draft.add(name, "query", ({} if is_scalar else style) | _schema(parameter, schemas), required=required)
