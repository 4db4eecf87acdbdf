"""An operation's request body. An object's fields become parameters, so that rules can name them."""

from typing import Any

from remit.catalogue.importing.draft import Draft, list_style
from remit.catalogue.importing.schemas import Schema, Schemas
from remit.catalogue.importing.shapes import Shape, shape_of
from remit.catalogue.importing.values import as_map, prose, sentences

_JSON = "application/json"
_PREFERENCE = ("json", "form", "multipart", "raw")
_FILE = {"type": "string", "contentEncoding": "base64"}


def add_body(draft: Draft, body: dict[str, Any], schemas: Schemas) -> None:
    content = as_map(body.get("content"))
    if not content:
        return
    media = min(content, key=lambda media: _rank(media, as_map(content[media]), schemas))
    node = as_map(content[media]).get("schema")
    encoding = _encoding(media, schemas.resolved(node))
    shape = shape_of(node, schemas) if encoding != "raw" else None
    required = body.get("required") is True
    if shape and not shape.fields and shape.closed:
        return
    if shape and shape.fields:
        _add_fields(draft, shape, encoding, as_map(as_map(content[media]).get("encoding")), schemas, required)
    elif draft.method in ("GET", "HEAD") and not required:
        schemas.note(f"the optional body of a {draft.method} request is left out")
        return
    elif encoding == "raw" or (encoding != "json" and not shape):
        encoding = "raw"
        _add_raw(draft, media, schemas.resolved(node), body, schemas)
    else:
        _add_whole(draft, node, body, schemas, optional=bool(shape and not required))
    if encoding != "json":
        draft.handling["encoding"] = encoding
    if encoding in ("json", "raw") and (media != _JSON or encoding == "raw") and "*" not in media:
        draft.handling.setdefault("headers", {})["Content-Type"] = prose(media, 200) or _JSON


def _encoding(media: str, source: Schema) -> str:
    kind = media.partition(";")[0].strip().lower()
    if kind == "application/x-www-form-urlencoded":
        return "form"
    if kind == "multipart/form-data":
        return "multipart"
    return "json" if (kind.endswith(("/json", "+json")) or kind == "*/*") and not _is_binary(source) else "raw"


def _rank(media: str, offered: dict[str, Any], schemas: Schemas) -> tuple[int, bool]:
    return _PREFERENCE.index(_encoding(media, schemas.resolved(offered.get("schema")))), media != _JSON


def _is_binary(source: Schema) -> bool:
    raw_media = "contentMediaType" in source and "contentEncoding" not in source
    return source.get("format") == "binary" or source.get("type") == "file" or raw_media


def _add_fields(
    draft: Draft, shape: Shape, encoding: str, serialisations: dict[str, Any], schemas: Schemas, required: bool
) -> None:
    # These methods always carry a body, so its required fields are needed even where the body is called optional.
    always_sent = draft.method in ("POST", "PUT", "PATCH")
    for name, nodes in shape.fields.items():
        source = schemas.resolved(nodes[0])
        schema = _any_of([schemas.convert(node) for node in nodes])
        if encoding == "multipart" and (_is_binary(source) or _is_binary(schemas.resolved(source.get("items")))):
            about = {"description": sentences(schema.get("description", ""), "The file's content in base64.")}
            schema = _FILE | ({"type": "array", "items": _FILE} if "items" in source else {}) | about
        elif encoding == "form" and source.get("type") not in ("string", "integer", "number", "boolean"):
            schema = list_style(as_map(serialisations.get(name))) | schema
        draft.add(name, "body", schema, required=name in shape.required and (required or always_sent))
    if shape.open_ended and always_sent:
        draft.handling["extra_params"] = True
    elif shape.open_ended:
        schemas.note("fields of the body that the document does not list are refused")


def _any_of(choices: list[Schema]) -> Schema:
    distinct = {repr({key: value for key, value in each.items() if key != "description"}): each for each in choices}
    return choices[0] if len(distinct) == 1 else {"anyOf": list(distinct.values())}


def _add_whole(draft: Draft, node: object, body: dict[str, Any], schemas: Schemas, *, optional: bool) -> None:
    schema = schemas.convert({"description": body.get("description")} | as_map(node))
    wanted = "items" if schemas.resolved(node).get("type") == "array" else "body"
    value = f"params.{draft.add(wanted, 'body', schema, required=not optional)}"
    draft.handling["body"] = f"has({value}) ? {value} : {{}}" if optional else value


def _add_raw(draft: Draft, media: str, source: Schema, body: dict[str, Any], schemas: Schemas) -> None:
    is_text = media.startswith("text/") or any(word in media for word in ("xml", "yaml", "json", "urlencoded"))
    is_text = is_text or (source.get("type") == "string" and not _is_binary(source) and "octet" not in media)
    about = prose(body.get("description") or source.get("description"), schemas.detail.parameter_characters)
    description = sentences(about, f"The whole request body, as {prose(media, 60)}{'' if is_text else ' in base64'}.")
    if "properties" in source:
        schemas.note(f"the {media[:60]} body is taken whole, and its fields are not checked")
    schema = ({"type": "string"} if is_text else _FILE) | {"description": description}
    draft.add("content", "body", schema, required=True)
