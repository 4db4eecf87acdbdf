"""Small edits to a config file's bytes. Comments, indentation, line ends and encoding stay as they are.

A round-trip dump would re-indent the whole file, so the new text is spliced in at the parser's positions,
and the result is read back to prove that it means what was asked for.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events

from remit.config.yamlfile import YamlError, read_yaml
from remit.errors import Invalid

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_PLAIN = re.compile(r"[A-Za-z_][\w .*/()<>=!+-]*(?<! )")
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def text_of(data: bytes) -> str:
    """The file as an editor shows it. A UTF-8 mark stays, so that encoding the text again keeps it."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8", errors="replace")


def set_key(data: bytes, key: str, value: Any) -> bytes:
    """Give a top-level key this value. A new key goes at the end."""
    file = _File(data)
    return data if key in file.value and file.value[key] == value else file.checked(key, value)


def add_entry(data: bytes, key: str, entry: str | dict[str, Any]) -> bytes:
    """Append to a list such as `allow`, unless the entry is there."""
    file = _File(data)
    entries, span = file.value.get(key) or [], file.spans.get(key)
    if entry in entries:
        return data
    if not span or not span.parts:
        return file.checked(key, [*entries, entry])
    last = span.parts[-1]
    if span.flow:
        separator, rest = file.separator(last.start), file.text[last.end : file.line_stop(last.end)]
        if "#" in rest and "\n" in separator and last.end + len(rest) < span.end:  # The comment stays on its line.
            comma = "," if rest.lstrip().startswith(",") else ""
            added = f"{'' if comma else ','}{rest}{separator[1:]}{file.inline(entry)}{comma}"
            edited = file.splice(last.end, last.end + len(rest), added)
        else:
            edited = file.splice(last.end, last.end, separator + file.inline(entry))
    else:
        dash = file.text.rindex("-", 0, span.parts[0].start)
        edited = file.line_after(last.end, f"{file.text[file.line_start(dash) : dash]}- {file.inline(entry)}")
    return file.checked(key, [*entries, entry], edited)


def remove_entry(data: bytes, key: str, which: str | dict[str, Any] | Callable[[Any], bool]) -> bytes:
    """Drop a list's entries that equal `which`, or that it picks. Each is given to it as written: text or a mapping."""
    file = _File(data)
    entries, span = file.value.get(key) or [], file.spans.get(key)
    picked = [index for index, entry in enumerate(entries) if (which(entry) if callable(which) else entry == which)]
    if not picked:
        return data
    index = picked[-1]
    rest = entries[:index] + entries[index + 1 :]
    edited = file.without(key, span, index) if span and span.parts else None
    return remove_entry(file.checked(key, rest, edited), key, which)


def append_instructions(data: bytes, text: str) -> bytes:
    """Add lines to the end of `instructions`."""
    file = _File(data)
    present, span = file.value.get("instructions") or "", file.spans.get("instructions")
    added = text.replace("\r\n", "\n").strip("\n")
    wanted = (present.rstrip("\n") + "\n" if present.strip() else "") + added + "\n"
    block = re.match(r"([|>]).*\n(?:\s*\n)*( +)", file.text[span.start : span.end]) if span else None
    if not span or not block:
        return file.checked("instructions", wanted)
    lines = added.replace("\n", "\n\n") if block[1] == ">" else added
    edited = file.line_after(span.end, ("\n" if block[1] == ">" else "") + _indented(lines, block[2]))
    if not present.endswith("\n"):
        wanted = wanted.removesuffix("\n")
    return file.checked("instructions", wanted, edited)


@dataclass
class _Span:
    start: int
    end: int
    flow: bool = False
    parts: list["_Span"] = field(default_factory=list)
    """A list's entries, or a mapping's keys and values in turn."""
    scalar: str = ""


class _File:
    def __init__(self, data: bytes) -> None:
        self.value = read_yaml(data).value or {}
        if not isinstance(self.value, dict):
            raise Invalid("the file must be a mapping of keys to values")
        self._mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        self._encoding = _MARKS.get(self._mark, "utf-8")
        self.text = data.removeprefix(self._mark).decode(self._encoding)
        self._line_end = "\r\n" if "\r\n" in self.text else "\n"
        stream = YAML(typ="safe", pure=True).parse(self.text)
        first = next((event for event in stream if isinstance(event, events.MappingStartEvent)), None)
        self._root = self._span(first, stream) if first else _Span(0, 0)
        self._keys = {key.scalar: key for key in self._root.parts[::2]}
        self.spans = dict(zip(self._keys, self._root.parts[1::2], strict=True))

    def _span(self, event: Any, stream: Iterator[Any]) -> _Span:
        start, end = event.start_mark.index, event.end_mark.index
        if not isinstance(event, events.CollectionStartEvent):
            return _Span(start, start + len(self.text[start:end].rstrip()), scalar=getattr(event, "value", ""))
        parts = []
        while not isinstance(inner := next(stream), events.CollectionEndEvent):
            parts.append(self._span(inner, stream))
        if event.flow_style:
            return _Span(start, inner.end_mark.index, True, parts)
        return _Span(start, parts[-1].end, False, parts)

    def checked(self, key: str, value: Any, edited: str | None = None) -> bytes:
        """The edited text if it gives the key that value and changes nothing else. Or else the value written anew."""
        for text in filter(None, [edited, self._with(key, value, block=True), self._with(key, value, block=False)]):
            data = self._mark + text.encode(self._encoding)
            try:
                if read_yaml(data).value == self.value | {key: value}:
                    return data
            except YamlError:
                continue
        raise Invalid(f"'{key}' cannot be changed alone, as it shares a YAML anchor; edit the file by hand")

    def _with(self, key: str, value: Any, *, block: bool) -> str:
        root, span = self._root, self.spans.get(key)
        margin = "" if root.flow or not root.parts else self.text[self.line_start(root.start) : root.start]
        head, body = self.inline(value), ""
        if block and not root.flow and isinstance(value, str) and "\n" in value:
            head, body = "|" if value.endswith("\n") else "|-", "\n" + _indented(value.rstrip("\n"), margin + "  ")
        if span is None and root.flow:
            at, lead = (root.parts[-1].end, self.separator(root.parts[-2].start)) if root.parts else (root.end - 1, "")
            return self.splice(at, at, f"{lead}{self.inline(key)}: {head}")
        if span is None:
            return self.line_after(root.end if root.parts else len(self.text), f"{margin}{key}: {head}{body}")
        colon = self.text.index(":", self._keys[key].end) + 1
        end = max(colon, span.end) if span.end > span.start else colon
        gap = self.text[colon : span.start] if end > colon and "\n" not in self.text[colon : span.start] else " "
        stop = self.line_stop(end) if body else end
        return self.splice(colon, stop, f"{gap}{head}{self.text[end:stop]}{body}")

    def without(self, key: str, span: _Span, index: int) -> str:
        entry = span.parts[index]
        first, last = self.line_start(entry.start), self.line_stop(entry.end)
        own_lines = (
            not self.text[first : entry.start].strip(" -") and self.text[entry.end : last].strip(" ,")[:1] in "#"
        )
        if not span.flow or (own_lines and "," in self.text[entry.end : last]):
            text = self.text[:first] + self.text[last:].removeprefix(self._line_end)
            colon = text.index(":", self._keys[key].end) + 1
            return text if span.flow or len(span.parts) > 1 else f"{text[:colon]} []{text[colon:]}"
        if index + 1 < len(span.parts):
            return self.splice(entry.start, span.parts[index + 1].start, "")
        if not index:
            return self.splice(entry.start, entry.end, "")
        before = span.parts[index - 1].end
        between = self.text[before : entry.start]
        return self.splice(before, entry.end, between.replace(",", "", 1) if "#" in between else "")

    def inline(self, value: Any) -> str:
        """On one line. In a file that is all in braces it is JSON, since the file may be."""
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.inline(key)}: {self.inline(each)}" for key, each in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self.inline, value)) + "]"
        plain = isinstance(value, str) and not self._root.flow and _PLAIN.fullmatch(value)
        if plain and read_yaml(value.encode()).value == value:
            return str(value)
        return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))

    def separator(self, last: int) -> str:
        """What goes before another entry in brackets, given where the last one starts."""
        lead = self.text[self.line_start(last) : last]
        return ", " if lead.strip() else f",\n{lead}"

    def line_start(self, at: int) -> int:
        return self.text.rfind("\n", 0, at) + 1

    def line_stop(self, at: int) -> int:
        return at + len(re.split("[\r\n]", self.text[at:], maxsplit=1)[0])

    def line_after(self, at: int, lines: str) -> str:
        stop = self.line_stop(at)
        lead = "\n" if stop > self.line_start(stop) else ""
        return self.splice(stop, stop, lead + lines + ("\n" if stop == len(self.text) else ""))

    def splice(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + re.sub("\r?\n", self._line_end, new) + self.text[end:]


def _indented(lines: str, margin: str) -> str:
    return "\n".join(line and margin + line for line in lines.split("\n"))
