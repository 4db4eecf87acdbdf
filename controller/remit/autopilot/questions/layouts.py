"""Finds a question's options: labelled lines, table rows, labels within a line, bullets, or "this or that?"."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from remit.autopilot.questions.lines import Line
from remit.autopilot.questions.markers import Mark
from remit.autopilot.questions.options import Option, split_label
from remit.autopilot.questions.statements import detach_statement, is_statement, names_a_label
from remit.autopilot.questions.wording import KEYWORD, MENTION, leading_label

_INLINE_LABEL = re.compile(r"(?<![^\s/,;:?])(?:\(([A-Za-z1-9])\)|([A-Za-z1-9])\)|([A-Z])\.(?= ))")
_OR = re.compile(r",? (?:or|vs\.?|versus|또는|아니면) |または|それとも| / ")
_LEAD_IN = re.compile(r"^(?:.*\b(?:use|be|by|as|in|on|with|via|to|want|prefer|choose|pick|we|it)|is|are) ", re.I)
_PREPOSITION = re.compile(r"^(?:by|as|in|on|with|via|to) ", re.I)
_VERDICT_COLUMN = re.compile(rf"(?:{KEYWORD})\??", re.I)
_YES = re.compile(r"yes|[✅✓✔⭐★◎]+(?: yes)?", re.I)


@dataclass(slots=True)
class Layout:
    options: list[Option] = field(default_factory=list)
    prompt: list[str] = field(default_factory=list)  # What stands above the options.
    prose: list[Line] = field(default_factory=list)  # Every line that is not part of an option.
    rival_list: bool = False  # An earlier list under the same tag competes for the answer.


@dataclass(slots=True)
class _Item:
    label: str
    index: int
    line: Line
    pieces: list[str]
    end: int

    def option(self) -> Option:
        return Option.read(self.label, "".join(self.pieces), bold=self.line.bold, ticked=self.line.ticked)


_Opener = Callable[[Line], tuple[str, str] | None]


def read_layout(body: list[Line]) -> Layout:
    lines = [
        part for line in _rows_as_text(body) if line.kind in ("text", "heading") for part in detach_statement(line)
    ]
    return (
        _listed(lines, _lettered)
        or _inline(lines)
        or _listed(lines, _numbered)
        or _listed(lines, _lettered, fewest=1)
        or _listed(lines, _bulleted)
        or _alternatives(lines)
        or Layout([], [line.text for line in lines if not is_statement(line.text)], lines)
    )


def _rows_as_text(body: list[Line]) -> list[Line]:
    """Each row below a table's header as the bullet that says the same."""
    lines = []
    header: tuple[str, ...] = ()
    for line in body:
        if not line.cells:
            header = ()
            lines.append(line)
        elif not header:
            header = line.cells
        else:
            cells = [
                "(recommended)" if _VERDICT_COLUMN.fullmatch(title) and _YES.fullmatch(cell) else cell
                for title, cell in zip(header, line.cells, strict=False)
            ]
            label, rest = leading_label(cells[0])
            if label and (not rest or MENTION.search(rest[:16])):
                text = f"{label}) " + " | ".join(filter(None, cells[1:])) + rest
            else:
                text = " | ".join(filter(None, cells))
            lines.append(replace(line, kind="text", text=text, bullet=True))
    return lines


def _lettered(line: Line) -> tuple[str, str] | None:
    label, text = split_label(line.text)
    return (label, text) if label.isalpha() else None


def _numbered(line: Line) -> tuple[str, str] | None:
    label, text = split_label(line.text)
    is_title = "?" in text or (line.kind == "heading" and line.text[:1].isdigit())
    return (label, text) if label.isdigit() and not is_title else None


def _bulleted(line: Line) -> tuple[str, str] | None:
    is_option = line.bullet and "?" not in line.text and not is_statement(line.text)
    return ("", line.text) if is_option else None


def _listed(lines: list[Line], opener: _Opener, *, fewest: int = 2) -> Layout | None:
    """The last list of one kind. Earlier ones explain."""
    runs: list[list[_Item]] = []
    for index, line in enumerate(lines):
        last = runs[-1][-1] if runs else None
        adjoining = last if last and last.end == index else None
        opened = opener(line)
        if opened and not (adjoining and _is_nested(line, opened[0], adjoining)):
            if not last or opened[0] in ("A", "1") or not (opened[0] or adjoining):
                runs.append([])
            runs[-1].append(_Item(opened[0], index, line, [opened[1]], index + 1))
        elif adjoining and _continues(line, adjoining.line):
            adjoining.pieces.append((" — " if line.bullet or is_statement(line.text) else " ") + line.text)
            adjoining.end += 1
    runs = [run for run in runs if len(run) >= fewest]
    if not runs:
        return None
    *earlier, options = [[item.option() for item in run] for run in runs]
    taken = {index for item in runs[-1] for index in range(item.index, item.end)}
    marked = _marked_labels(options)
    return Layout(
        options,
        [line.text for line in lines[: runs[-1][0].index] if not is_statement(line.text)],
        [line for index, line in enumerate(lines) if index not in taken],
        rival_list=any(_marked_labels(run) - marked for run in earlier) or _asks_twice(lines, runs),
    )


def _asks_twice(lines: list[Line], runs: list[list[_Item]]) -> bool:
    """Two lettered lists, each below its own question, cannot share one answer."""
    if len(runs) < 2 or not runs[-1][0].label.isalpha():
        return False
    above, between = lines[: runs[-2][0].index], lines[runs[-2][-1].end : runs[-1][0].index]
    return all(any("?" in line.text for line in part) for part in (above, between))


def _marked_labels(options: list[Option]) -> set[str]:
    return {option.label or option.text for option in options if option.mark is Mark.RECOMMENDED}


def _is_nested(line: Line, label: str, item: _Item) -> bool:
    follows = len(label) == len(item.label) == 1 and ord(label) == ord(item.label) + 1
    return line.depth > item.line.depth + 1 and not follows


def _continues(line: Line, first: Line) -> bool:
    if line.kind == "heading" or names_a_label(line.text):
        return False
    if line.depth > first.depth:
        return True
    return not (line.opens_block or line.bullet or line.text.endswith("?") or is_statement(line.text))


def _inline(lines: list[Line]) -> Layout | None:
    for index in reversed(range(len(lines))):
        text = lines[index].text
        labels: list[re.Match[str]] = []
        for match in _INLINE_LABEL.finditer(text):
            if _label_of(match) in ((chr(ord(_label_of(labels[-1])) + 1), "X") if labels else ("A", "1")):
                labels.append(match)
        if len(labels) > 1 and not is_statement(text):
            ends = [following.start() for _, following in pairwise(labels)] + [len(text)]
            options = [
                Option.read(_label_of(match), text[match.end() : end].strip().removesuffix(" or").strip(" /,;.?|"))
                for match, end in zip(labels, ends, strict=True)
            ]
            return _within_line(lines, index, options, text[: labels[0].start()].strip())
    return None


def _label_of(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].upper()


def _alternatives(lines: list[Line]) -> Layout | None:
    """ "By polling (recommended) or by push?" and "Options: CSV (recommended), XLSX, PDF"."""
    for index in reversed(range(len(lines))):
        text = lines[index].text
        lead, colon, listed = text.replace("? ", ": ").rpartition(": ")
        is_list = lead.casefold() in ("options", "choices")
        if is_statement(text) or not (is_list or (_OR.search(listed) and (colon or "?" in text))):
            continue
        pieces = _OR.split(listed.rstrip("?."))
        if colon:
            pieces = [part for piece in pieces for part in re.split(r"(?<!\(recommended), ", piece, flags=re.I)]
        else:
            pieces[:1] = _LEAD_IN.sub("", pieces[0]).split(", ")
        options = [Option.read("", _PREPOSITION.sub("", piece)) for piece in pieces]
        return _within_line(lines, index, options, re.sub(rf" ?\((?:{KEYWORD})\)", "", text, flags=re.I))
    return None


def _within_line(lines: list[Line], index: int, options: list[Option], lead: str) -> Layout:
    prompt = [line.text for line in lines[:index] if not is_statement(line.text)]
    return Layout(options, [*prompt, lead], lines[:index] + lines[index + 1 :])
