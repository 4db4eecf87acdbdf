"""From an HTTP action and its checked parameters to the request. A value never changes the request's shape."""

import base64
import binascii
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import orjson

from remit.config.actions import PLACEHOLDER, InvalidParameters, Operation, Placement
from remit.config.expressions import EvaluationError
from remit.errors import Invalid

_JOINERS = {"comma": ",", "space": " ", "pipe": "|"}
_HEADER_VALUE = re.compile(r"(?! )[^\x00-\x1f\x7f]*(?<! )")  # The target would drop a space at either end.
# Some servers decode a segment and split it again, at either slash, or drop what follows a semicolon.
_DOT_SEGMENT = re.compile(r"(?:^|[/\\])\.\.?(?:$|[/\\;])")
_QUERY_NAME = re.compile(r"[?&]([^=&]+)=")
_EXACT_FLOATS_BELOW = 1e16
_CONTENT_TYPES = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "raw": "text/plain; charset=utf-8",
}


@dataclass(slots=True)
class Request:
    path: str
    """With its query."""
    headers: dict[str, str]
    body: bytes | None


def build_request(operation: Operation, params: dict[str, Any]) -> Request:
    spec, placements = operation.spec, operation.placements
    query: list[tuple[str, str]] = []
    headers, fields = spec.headers, {}
    for name, value in params.items():
        placed = placements.get(name) or _extra(operation, name)
        if placed.place == "body":
            fields[placed.name] = value
        elif placed.place == "query":
            query += _pairs(placed.name, value, placed.style)
        elif placed.place == "header" and value is not None:
            if not _HEADER_VALUE.fullmatch(text := _text(value)):
                raise InvalidParameters({name: "a header cannot hold control characters, or a space at either end"})
            headers = headers | {placed.name: text}
    path = _fill(operation, params)
    if query:
        path += ("&" if "?" in path else "?") + urlencode(query, quote_via=quote)
    if not fields and not spec.body and (operation.default_place != "body" or spec.encoding != "json"):
        return Request(path, headers, None)
    body, content_type = _body(operation, params, fields)
    if not any(name.lower() == "content-type" for name in headers):
        headers = headers | {"Content-Type": content_type}
    return Request(path, headers, body)


def _extra(operation: Operation, name: str) -> Placement:
    taken = [placed.name for placed in operation.placements.values()]
    taken += [operation.plugin.auth.name, *_QUERY_NAME.findall(operation.spec.path or "")]
    # Many targets match names whatever their case, and read `a[b]` as a part of `a`.
    extra = f"{name.casefold()}["
    if any(extra.startswith(own := f"{other.casefold()}[") or own.startswith(extra) for other in taken):
        raise InvalidParameters({name: "the action sets this itself"})
    return Placement(operation.default_place, name)


def _text(value: Any) -> str:
    if type(value) is str:
        return value
    whole = type(value) is float and value.is_integer() and abs(value) < _EXACT_FLOATS_BELOW
    return str(int(value)) if whole else orjson.dumps(value).decode()


def _joined(name: str, items: list[Any], joiner: str) -> str:
    texts = list(map(_text, items))
    if any(joiner in text for text in texts):
        raise InvalidParameters({name: f"{joiner!r} separates its items, so give each as an item of its own"})
    return joiner.join(texts)


def _fill(operation: Operation, params: dict[str, Any]) -> str:
    # The split gives literal text, then for each placeholder its `+`, its name and the text after it.
    pieces = PLACEHOLDER.split(operation.spec.path or "")
    path: str = pieces[0]
    for index in range(1, len(pieces), 3):
        slashes, name, after = pieces[index : index + 3]
        value = params[name]
        if type(value) is int:
            path += f"{value}{after}"
            continue
        text = _joined(name, value, ",") if type(value) is list else _text(value)
        if "?" not in path and (
            value is None or _DOT_SEGMENT.search(text) or "" in (text.split("/") if slashes else [text])
        ):
            raise InvalidParameters({name: "it goes into the path, so it cannot be or hold an empty, . or .. segment"})
        path += quote(text, safe="/" if slashes else "") + after
    return path


def _pairs(name: str, value: Any, style: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and style in _JOINERS:
        yield name, _joined(name, value, _JOINERS[style])
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _pairs(f"{name}[{index}]", item, style) if style == "deep" else [(name, _text(item))]
    elif isinstance(value, dict):
        # Spreading an object's own keys would let a caller set any other query parameter, past its condition.
        for key, item in value.items():
            if "[" in str(key) or "]" in str(key):
                raise InvalidParameters({name: "a key cannot hold [ or ]; nest an object instead"})
            yield from _pairs(f"{name}[{key}]", item, "deep")
    elif value is not None:
        yield name, _text(value)


def _body(operation: Operation, params: dict[str, Any], fields: dict[str, Any]) -> tuple[bytes, str]:
    spec = operation.spec
    try:
        value = spec.body.evaluate({"params": params}) if spec.body else fields
        if spec.encoding == "json":
            return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if spec.body else None), _CONTENT_TYPES["json"]
    except (EvaluationError, TypeError) as error:
        raise Invalid(f"the plugin's `body` cannot be built from these parameters: {error}") from None
    files = {placed.name: name for name, placed in operation.placements.items() if _is_file(operation, name)}
    if spec.encoding == "raw":
        if not spec.body:
            if len(fields) > 1:
                raise InvalidParameters(dict.fromkeys(fields, "only one of these can be the body"))
            ((field, value),) = fields.items()
            if field in files:
                return _file_bytes(operation, files[field], value), "application/octet-stream"
        return value if isinstance(value, bytes) else _text(value).encode(), _CONTENT_TYPES["raw"]
    if not isinstance(value, dict):
        raise Invalid(f"the plugin's `body` must give a map for the encoding {spec.encoding}")
    if spec.encoding == "form":
        styles = {placed.name: placed.style for placed in operation.placements.values()}
        pairs = [pair for name, item in value.items() for pair in _pairs(name, item, styles.get(name, "repeat"))]
        return urlencode(pairs).encode(), _CONTENT_TYPES["form"]
    return _multipart(operation, value, files)


def _is_file(operation: Operation, name: str) -> bool:
    schema = operation.properties[name]
    return "contentEncoding" in schema or schema.get("format") == "binary"


def _file_bytes(operation: Operation, name: str, value: Any) -> bytes:
    if operation.properties[name].get("contentEncoding") != "base64":
        return _text(value).encode()
    try:
        return base64.b64decode("".join(_text(value).split()), validate=True)
    except (binascii.Error, ValueError):
        raise InvalidParameters({name: "it must be base64"}) from None


def _multipart(operation: Operation, fields: dict[str, Any], files: dict[str, str]) -> tuple[bytes, str]:
    boundary = secrets.token_hex(16)
    parts = []
    for field, value in fields.items():
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{quote(field, safe="[]")}"'
        for item in value if isinstance(value, list) else [] if value is None else [value]:
            if field in files:
                media = operation.properties[files[field]].get("contentMediaType", "application/octet-stream")
                file_head = f'{head}; filename="{quote(field)}"\r\nContent-Type: {media}\r\n\r\n'
                parts.append(file_head.encode() + _file_bytes(operation, files[field], item) + b"\r\n")
            else:
                parts.append(f"{head}\r\n\r\n{_text(item)}\r\n".encode())
    return b"".join(parts) + f"--{boundary}--\r\n".encode(), f"multipart/form-data; boundary={boundary}"
