"""Markdown as a flat list of plain lines, each knowing which kind of block it came from."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from remit.autopilot.questions.wording import KEYWORD

if TYPE_CHECKING:
    from markdown_it.token import Token

# "unclosed" is the rest of the file after a fence or comment that never ends.
Kind = Literal["text", "heading", "row", "rule", "code", "unclosed"]

_QUOTE = re.compile(r"^ *(?:> ?)+", re.M)
_BULLET = re.compile(r"(?:[-*+] +|[•・] *)(?:\[([ xX])\] *)?")
_MARKUP = re.compile(r"[*_`<~\\]")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_STRUCK = re.compile(r"~~.*?(?:~~|$)|<(?:s|del|strike)>.*?(?:</(?:s|del|strike)>|$)")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_STRESSED_KEYWORD = re.compile(rf"(?<![*_\w])[*_]{{1,3}}({KEYWORD})[*_]{{1,3}}$", re.I)
_CODE_KEYWORD = re.compile(rf"`(\(?(?:{KEYWORD})\)?)`", re.I)
_EMPHASIS = re.compile(
    r"\*\*+|`|</?(?:b|i|em|strong|u|br ?/?|details|summary)>|\\(?=[^\w\s])"
    r"|(?<![\w*])[*_]{1,2}(?=[^\s*_])|(?<=[^\s*_])[*_]{1,2}(?![\w*])"
)


@dataclass(slots=True)
class Line:
    kind: Kind
    text: str
    source: str = ""  # Without the bullet, with the markup.
    depth: int = 0  # A heading's level, or any other line's indentation.
    opens_block: bool = True
    bullet: bool = False
    ticked: bool = False
    cells: tuple[str, ...] = ()

    @property
    def bold(self) -> str:
        """The first bold span, which is often an option's short name."""
        match = _BOLD.search(self.source)
        return plain(match[1]) if match else ""

    @property
    def hides_text(self) -> bool:
        return bool(_COMMENT.search(self.source) or _STRUCK.search(self.source))


def normalise(text: str) -> str:
    """Full-width letters and punctuation as their ordinary forms."""
    return (
        unicodedata.normalize("NFKC", text)
        .replace("\ufeff", "")
        .replace("\ufe0f", "")
        .replace("【", "[")
        .replace("】", "]")
    )


def plain(source: str) -> str:
    """What a reader sees of one line: no emphasis, comments or struck-out words."""
    if _MARKUP.search(source):
        source = _STRUCK.sub("", _COMMENT.sub("", source))
        # In a code span the word is mentioned, not meant.
        source = _CODE_KEYWORD.sub(r'"\1"', source)
        source = _EMPHASIS.sub("", _STRESSED_KEYWORD.sub(r"(\1)", source))
    return " ".join(source.split())


def read_lines(markdown: str) -> list[Line]:
    from remit.autopilot.questions.blocks import read_blocks

    text = _QUOTE.sub("", normalise(markdown).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd"))
    source = text.split("\n")
    tokens = iter(read_blocks(text))
    lines: list[Line] = []
    for token in tokens:
        if token.map is None:
            continue
        written = source[token.map[0] : token.map[1]]
        match token.type:
            case "heading_open":
                title = next(tokens).content
                lines.append(Line("heading", plain(title), title, depth=len(token.markup)))
            case "hr":
                lines.append(Line("rule", ""))
            case "tr_open":
                lines.append(_row(tokens, written[0]))
            case "paragraph_open":
                lines.extend(_text_lines(written))
            case "fence" if len(written) > 1 and written[-1].strip().startswith(token.markup):
                lines.append(Line("code", token.content.strip()))
            case "fence":
                lines.extend(_text_lines(written, "unclosed"))
            case "html_block" if token.content.rfind("<!--") > token.content.rfind("-->"):
                lines.extend(_text_lines(written, "unclosed"))
            case "html_block":
                lines.extend(_text_lines(_COMMENT.sub("", token.content).split("\n")))
    return lines


def _row(tokens: Iterator["Token"], written: str) -> Line:
    cells = []
    while (token := next(tokens)).type != "tr_close":
        if token.type == "inline":
            cells.append(plain(token.content))
    # A table swallows the line below it, which is often the answer.
    if "|" not in written:
        return _text_line(written, "text", opens_block=True)
    return Line("row", " | ".join(filter(None, cells)), written.strip(), cells=tuple(cells))


def _text_lines(written: list[str], kind: Kind = "text") -> list[Line]:
    lines = (_text_line(source, kind, opens_block=index == 0) for index, source in enumerate(written))
    return [line for line in lines if line.text]


def _text_line(written: str, kind: Kind, *, opens_block: bool) -> Line:
    source = written.strip()
    depth = len(written) - len(written.lstrip())
    if bullet := _BULLET.match(source):
        source = source[bullet.end() :]
    ticked = bullet is not None and bullet[1] in ("x", "X")
    return Line(kind, plain(source), source, depth, opens_block, bullet is not None, ticked)
