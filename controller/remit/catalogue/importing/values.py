"""Values from a document that may hold anything anywhere, and names and prose made from them."""

import html
import re
import unicodedata
from collections.abc import Container
from typing import Any
from urllib.parse import quote

from remit.catalogue.importing.report import Inexpressible
from remit.config.actions import PLACEHOLDER
from remit.text import visible

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_MARKUP = re.compile(
    r"</?(?:a|b|br|code|div|em|h\d|i|li|ol|p|pre|span|strong|ul)\b[^<>]*>|\*\*|\[![A-Z]+\]|^[#>]+", re.M
)


def as_map(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else str(value) if type(value) in (int, float) else ""


def as_texts(value: object) -> list[str]:
    return list(dict.fromkeys(filter(None, map(as_text, as_list(value)))))


def snake_case(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[a-z0-9]+", _WORD_START.sub("_", plain).lower()))[:120]


def unused(name: str, taken: Container[str], joiner: str = "_") -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}{joiner}{number}"
    return candidate


def prose(value: object, characters: int) -> str:
    """One line without markup, cut after a sentence if there is one within the limit."""
    if not characters:
        return ""
    source = _MARKUP.sub(" ", _LINK.sub(r"\1", as_text(value)[: characters * 10]))
    text = visible(" ".join(html.unescape(source).split()))
    if len(text) <= characters:
        return text
    sentences, stop, _ = text[:characters].rpartition(". ")
    return f"{sentences}." if stop and len(sentences) > characters // 4 else f"{text[:characters].rsplit(' ', 1)[0]}…"


def sentences(*parts: str) -> str:
    present = [part for part in parts if part]
    return " ".join([part if part[-1] in ".!?:…" else f"{part}." for part in present[:-1]] + present[-1:])


def action_path(template: str) -> str:
    """The path as a plugin writes it. Some vendors add a #fragment to list one path twice; it is never sent."""
    path = template.partition("#")[0]
    if "://" in path.partition("?")[0]:
        raise Inexpressible("its path is a whole URL, and a plugin never names a host")
    pieces = re.split(r"(\{[^{}]+\})", path if path.startswith("/") else f"/{path}")
    pieces[::2] = [quote(literal, safe="/?&=%:@!$'()*+,;[]{}", errors="replace") for literal in pieces[::2]]
    path = "".join(pieces)
    bare = PLACEHOLDER.sub("x", path)
    if "{" in bare or "}" in bare:
        raise Inexpressible("the braces in its path do not pair up")
    if {".", ".."} & set(bare.partition("?")[0].lower().replace("%2e", ".").split("/")):
        raise Inexpressible("its path has a . or .. segment")
    return path
