"""Text that does nothing when a forge reads it.

A code block stops Markdown and HTML, but not everything: GitLab looks for closing keywords in the raw text, and
titles end up in commit messages. So whatever a forge acts on is also split by a word joiner, which draws nothing.
"""

import re
import textwrap

from remit.text import clipped, visible

_JOINER = "\u2060"
_ACTIVE = re.compile(
    r"""
      (?<![A-Za-z0-9]) @ (?=\w)                                             # a mention
    | [#!] (?=\d)                                                           # what a closing keyword refers to
    | (?<![A-Za-z0-9]) (?: (?i:gh|gl) | [A-Z][A-Z0-9_]{0,40} ) - (?=\d)     # the same as GH-1, or in Jira
    | [/\[] (?i: issues? | pulls? | merge_requests | work_items? | incident ) [/:] (?=\d)    # or as a link
    | \[ (?= (?i: skip | ci | no | actions ) [ _-] )                         # `[skip ci]` and its like
    | ^ [ \t]* / (?=[A-Za-z])                                               # a quick action or a bot's command
    """,
    re.VERBOSE | re.MULTILINE,
)
# A draft cannot be merged, a revert is not taken for a merge, a rebase folds in a fixup, and CI reads `[tags]`.
_ACTIVE_IN_TITLE = re.compile(r"^\(?(?=(?:wip|draft)\b|revert|(?:fixup|squash|amend)!)\w|\[(?=\w)", re.IGNORECASE)
_PROSE_COLUMNS = 100
_SPAN_CHARACTERS = 200


def defuse(text: str) -> str:
    """The same Markdown, less its power to notify people, close issues and run commands."""
    return _ACTIVE.sub(rf"\g<0>{_JOINER}", re.sub(r"\r\n?", "\n", text))


def inert(text: str, *, limit: int = 20_000) -> str:
    """An agent's text as a Markdown block of its own, with long lines wrapped.

    The limit, in characters, keeps a long text from pushing the plan out of the pull request.
    """
    whole = visible(text[: 2 * limit + 2].replace("\r\n", "\n"), keep="\n\t")
    lines = whole[:limit].strip("\n").split("\n")
    shown = "\n".join(textwrap.fill(line, _PROSE_COLUMNS, break_on_hyphens=False) for line in lines)
    # A long run would need a fence that is longer than some renderers count.
    shown = re.sub("``(?=`)", f"``{_JOINER}", defuse(shown))
    note = f"\n**Cut after {limit:,} characters.**\n" if len(whole) > limit else ""
    return f"\n```\n{shown}\n```\n{note}"


def inert_line(text: str) -> str:
    """An agent's text as a code span, for use inside a sentence."""
    shown = re.sub("``(?=`)", f"``{_JOINER}", defuse(one_line(text, _SPAN_CHARACTERS)))
    return f"``` {shown} ```" if "`" in shown else f"`{shown or ' '}`"


def inert_title(text: str, limit: int) -> str:
    """A title that has been through here comes out the same."""
    line = one_line(text.replace(_JOINER, ""), limit)
    return clipped(_ACTIVE_IN_TITLE.sub(rf"\g<0>{_JOINER}", defuse(line)), limit)


def one_line(text: str, limit: int) -> str:
    return clipped(visible(" ".join(text.split())[: limit + 1]), limit)
