"""Plain values as YAML to review: whatever fits on a line stays on one.

The library's writer cannot choose a style by width, and takes many seconds for a large plugin.
"""

import functools
import json
import re
from collections.abc import Iterator
from typing import Any

_WIDTH = 120
_PLAIN = re.compile(r"[A-Za-z_/$][ -~…]*(?<![ :])")
_ENDS_PLAIN = {False: re.compile(r": | #"), True: re.compile(r"[:#,?\[\]{}]")}
# YAML 1.1 readers, such as many editors, take these for booleans too.
_WORDS = frozenset({"null", "true", "false", "yes", "no", "on", "off", "y", "n"})


def yaml_text(document: dict[str, Any], comment: str) -> str:
    lines = [f"# {comment}"]
    for key, value in document.items():
        lines += _entry(f"{_scalar(key, False)}:", value, "", block=key in ("actions", "defs", "events"))
    return "\n".join(lines) + "\n"


def _entry(head: str, value: Any, indent: str, *, block: bool = False) -> Iterator[str]:
    if not value or not isinstance(value, dict | list):
        yield f"{indent}{head} {_scalar(value, False) if isinstance(value, str) else _flow(value)}"
        return
    line = f"{indent}{head} {_flow(value)}"
    inner = value.values() if isinstance(value, dict) else value
    flat = isinstance(value, list) and not any(isinstance(item, dict | list) for item in inner)
    if not block and (flat or len(line) <= _WIDTH):
        yield line
    elif isinstance(value, list):
        yield indent + head
        for item in value:
            first, *rest = _entry("-", item, f"{indent}  ")
            yield from [f"{first} {rest[0].lstrip()}", *rest[1:]] if rest else [first]
    else:
        yield indent + head
        for key, item in value.items():
            own_lines = (block and not indent and head != "defs:") or (key == "params" and len(indent) == 2)
            yield from _entry(f"{_scalar(key, False)}:", item, f"{indent}  ", block=own_lines)


def _flow(value: Any) -> str:
    if isinstance(value, str):
        return _scalar(value, True)
    if isinstance(value, dict):
        return "{" + ", ".join([f"{_scalar(key, True)}: {_flow(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return json.dumps(value)


@functools.lru_cache(maxsize=8192)
def _scalar(text: str, in_flow: bool) -> str:
    if _PLAIN.fullmatch(text) and text.lower() not in _WORDS and not _ENDS_PLAIN[in_flow].search(text):
        return text
    if not text.isprintable():
        escaped = text.encode(errors="replace").decode().encode("unicode_escape").decode()
        return '"' + escaped.replace('"', '\\"') + '"'
    return "'" + text.replace("'", "''") + "'" if '"' in text or "\\" in text else f'"{text}"'
