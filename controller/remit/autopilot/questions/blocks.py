"""The block tokens of a Markdown file, without the many that nobody reads."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

# Only these blocks: to CommonMark, `[Answer]: A` defines a link, or is a heading when `---` follows it,
# and an indented option is code.
_PARSER = MarkdownIt("zero", {"html": True}).enable(["fence", "heading", "hr", "html_block", "table"])
_READ = {"heading_open", "paragraph_open", "inline", "hr", "tr_open", "tr_close", "fence", "html_block"}


class _SparingState(StateBlock):
    """Making tokens is most of the work on a file of tiny blocks, so those that go unread share one."""

    def __init__(self, text: str) -> None:
        super().__init__(text, _PARSER, {}, [])
        self._unread = Token("", "", 0)

    def push(self, ttype: str, tag: str, nesting: int) -> Token:
        if ttype not in _READ or (ttype == "inline" and self.tokens[-1].type == "paragraph_open"):
            return self._unread
        self.tokens.append(Token(ttype, tag, 0))
        return self.tokens[-1]


def read_blocks(text: str) -> list[Token]:
    state = _SparingState(text)
    _PARSER.block.tokenize(state, state.line, state.lineMax)
    return state.tokens
