"""The base of every file's model, and the kinds of value that several files share."""

import functools
import re
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from remit.config.expressions import Expression
from remit.errors import Invalid
from remit.text import parse_duration

NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")
OWN_SYSTEM = "remit"
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(b|kb|kib|mb|mib)?", re.IGNORECASE)
_BYTES = {"b": 1, "kb": 1000, "kib": 2**10, "mb": 10**6, "mib": 2**20}
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_are_absent(cls, value: Any) -> Any:
        # `deny:` with every entry commented out is null. An empty `when:` must not turn into "always".
        if isinstance(value, dict) and None in value.values():
            known = cls.model_fields.keys() - {"when"}
            return {key: item for key, item in value.items() if item is not None or key not in known}
        return value


def _checked(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        try:
            return parse(value)
        except Invalid as error:
            raise ValueError(str(error)) from None

    return check


@functools.lru_cache(maxsize=4096)
def _compiled(source: str, variables: tuple[str, ...]) -> Expression:
    return Expression(source, variables)


def cel(*variables: str) -> PlainValidator:
    def parse(source: object) -> Expression:
        if not isinstance(source, str | bool):
            raise Invalid("write a CEL expression here, in quotes if it starts with { [ or !")
        return _compiled(source if isinstance(source, str) else str(source).lower(), variables)

    return PlainValidator(_checked(parse))


def _seconds(value: object) -> float:
    seconds = parse_duration(str(value))
    if seconds <= 0:
        raise Invalid("give a duration above zero, like 30s")
    return seconds


def _bytes(value: object) -> int:
    size = _SIZE.fullmatch(str(value))
    if not size or not float(size[1]):
        raise Invalid(f"{value!r} is not a size; write it like 100kB or 2MB")
    return int(float(size[1]) * _BYTES[(size[2] or "b").lower()])


def origin_of(url: str) -> str:
    """Scheme, host and port, in one spelling."""
    parts = urlsplit(url)
    host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


def check_url(url: str) -> str:
    # Libraries disagree on where the host ends in anything stranger, and a secret is bound to the host.
    if not re.fullmatch(r"[a-z][a-z0-9+]*://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d+)?(/[^\s?#\\]*)?", url, re.ASCII):
        if "@" in url:
            raise ValueError("a URL must not hold a user or password; deposit it with `remit secret set`")
        raise ValueError("write a URL like https://example.com/api, with no query or fragment")
    origin_of(url)
    return url


def _check_web_url(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("write a URL that starts with https:// or http://")
    return check_url(url)


AS_SOURCE = PlainSerializer(lambda expression: expression and expression.source)
CEL_SCHEMA = WithJsonSchema({"type": ["string", "boolean"]})
Duration = Annotated[float, PlainValidator(_checked(_seconds)), WithJsonSchema({"type": "string", "examples": ["30s"]})]
Size = Annotated[
    int, PlainValidator(_checked(_bytes)), WithJsonSchema({"type": ["string", "integer"], "examples": ["100kB"]})
]
Url = Annotated[str, AfterValidator(check_url)]
WebUrl = Annotated[str, AfterValidator(_check_web_url)]

Condition = Annotated[Expression | None, cel("params", "agent", "action", "settled"), AS_SOURCE, CEL_SCHEMA]
OverParams = Annotated[Expression | None, cel("params"), AS_SOURCE, CEL_SCHEMA]
OverResponse = Annotated[Expression | None, cel("body", "status", "headers", "params"), AS_SOURCE, CEL_SCHEMA]
OverDelivery = Annotated[Expression | None, cel("body", "headers", "options"), AS_SOURCE, CEL_SCHEMA]
OverEvent = Annotated[Expression | None, cel("body", "payload", "event", "title", "agent"), AS_SOURCE, CEL_SCHEMA]
OverItem = Annotated[Expression | None, cel("item"), AS_SOURCE, CEL_SCHEMA]
