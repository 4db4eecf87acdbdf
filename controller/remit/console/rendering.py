"""Templates. Whatever they print is escaped, and its control and invisible characters are spelled out."""

import functools
import hashlib
import json
import re
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from remit.config.editing import text_of
from remit.console import diffs
from remit.policy import plan_text
from remit.text import format_duration, plural, visible

STATIC = Path(__file__).with_name("static")
_NOT_PLAIN = re.compile(r"[^\x20-\x7e]+")
_LINE_END = '<span class="line-end">\\n</span>\n'
_COMMAND = re.compile(r"`([^`\n]+)`")
_TONES = {
    "good": ("ok", "allow", "approved", "used", "accepted", "active", "ready", "kept", "clear", "done", "gained"),
    "wait": ("ask", "parked", "pending", "approval", "running", "limited", "paused", "decision", "awaiting_merge"),
    "bad": ("deny", "denied", "rejected", "failed", "unknown", "invalid", "alert", "unavailable", "too_large"),
    "info": ("proposal", "open", "accepting", "watcher-kept"),
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words} | {"overturned": "bad"}


def marked(text: str, keep: str = "\n\t") -> Markup:
    """Outside text with each hidden character highlighted, so that it cannot be mistaken for a typed escape."""

    def mark(run: re.Match[str]) -> str:
        spelled = (
            character if (shown := visible(character, keep=keep)) == character else f"<mark>{shown}</mark>"
            for character in run[0]
        )
        return "".join(spelled).replace("<mark>\\n</mark>", _LINE_END).replace("</mark><mark>", "")

    return Markup(_NOT_PLAIN.sub(mark, str(escape(text))))


def exact(value: object) -> Markup:
    """A value in full: text as it is, with line ends shown too, and anything else as JSON."""
    if isinstance(value, str):
        return marked(value, keep="")
    return marked(json.dumps(value, indent=2, ensure_ascii=False))


def sentence(message: object) -> Markup:
    """One of Remit's messages, which begin in lower case and put commands in backticks."""
    text = str(message)
    first = text.partition(" ")[0]
    text = text[0].upper() + text[1:] if first.isalpha() else text
    return commands(text + "." * (text[-1:].isalnum() or text.endswith("`")))


def commands(text: str) -> Markup:
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(marked(text))))


def ago(moment: str) -> str:
    return format_duration(time.time() - datetime.fromisoformat(moment).timestamp())


@functools.cache
def asset(name: str) -> str:
    """A static file's path, which changes with its content so that browsers may keep it."""
    return f"/static/{name}?v={hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:10]}"


def _inert(value: object) -> object:
    if isinstance(value, Markup):
        return value
    return "" if value is None else visible(str(value), keep="\n\t")


class _Environment(jinja2.Environment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """A key wins over a method: `run.clear` must not be the ever true `dict.clear`."""
        return obj[attribute] if type(obj) is dict and attribute in obj else super().getattr(obj, attribute)


_environment = _Environment(
    loader=jinja2.PackageLoader("remit.console"),
    autoescape=True,
    finalize=_inert,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {
    "marked": marked,
    "exact": exact,
    "sentence": sentence,
    "commands": commands,
    "ago": ago,
    "duration": format_duration,
    "plural": plural,
    "thousands": "{:,}".format,
    "tone": lambda word: _TONE_OF.get(word, "plain"),
    "json": functools.partial(json.dumps, ensure_ascii=False),
    "from_json": json.loads,
    "lines": lambda data: re.split(r"\r?\n", text_of(data).removeprefix("\ufeff").rstrip("\r\n")),
    "diff_files": diffs.files_in,
    "plan_headline": plan_text.headline,
    "replay_sentence": plan_text.replay_sentence,
}
_environment.globals["asset"] = asset


def render(template: str, values: dict[str, Any]) -> str:
    return _environment.get_template(template).render(values)
