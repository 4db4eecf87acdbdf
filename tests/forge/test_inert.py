import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from remit.forge import inert, inert_line
from remit.forge.inert import defuse, inert_title

PIECES = [
    "`",
    "```",
    "~~~",
    "\n",
    "\r",
    "\u2028",
    " ",
    "    ",
    "\t",
    "@",
    "all",
    "#",
    "!",
    "1",
    "/",
    "merge",
    "<b>",
    "\\",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "![a](b)", "x" * 97, "\u2060"]) | st.text(max_size=2), max_size=30).map(
    "".join
)
ACTIVE = re.compile(r"(?<![A-Za-z0-9])@\w|[#!]\d|^/[a-z]", re.MULTILINE)


@given(TEXTS)
def test_a_block_stays_one_code_block_and_holds_nothing_active(text):
    block = inert(text)
    tokens = MarkdownIt().parse(f"Before{block}After")
    assert [(token.type, token.content if token.type == "inline" else "") for token in tokens if not token.nesting] == [
        ("inline", "Before"),
        ("fence", ""),
        ("inline", "After"),
    ]
    assert not ACTIVE.search(block)
    assert defuse(block) == block


@given(TEXTS)
def test_a_line_stays_one_code_span_and_holds_nothing_active(text):
    line = inert_line(text)
    [_, inline, _] = MarkdownIt().parse(f"Before {line} after")
    assert [token.type for token in inline.children] == ["text", "code_inline", "text"]
    assert not ACTIVE.search(line)


@pytest.mark.parametrize(
    "active",
    [
        "@acme/admins",
        "Fixes #12",
        "closes acme/app#12",
        "closes gh-12",
        "Resolves OPS-12",
        "closes https://example.com/acme/app/-/issues/12",
        "closes [work_item:12]",
        "/approve",
        "/MERGE",
    ],
)
def test_what_a_forge_acts_on_is_split_and_reads_the_same(active):
    assert active not in inert(active)
    assert inert(active).replace("\u2060", "") == f"\n```\n{active}\n```\n"


def test_ordinary_config_is_left_as_it_is():
    diff = "@@ -1,2 +1,2 @@\n-# ask ada@example.com\n+when: '!settled && params.path == \"/tmp\"'  # gpt-4"
    assert inert(diff) == f"\n```\n{diff}\n```\n"


def test_invisible_characters_are_spelled_out():
    assert "a\\u202eb\\u2060c\\rd\ne" in inert("a\u202eb\u2060c\rd\r\ne")


def test_long_text_is_cut_and_says_so():
    assert inert("x" * 10**6, limit=5) == "\n```\nxxxxx\n```\n\n**Cut after 5 characters.**\n"


@pytest.mark.parametrize(("title", "active"), [("WIP: a", "WIP"), ("(Draft) a", "Draft"), ("a [skip ci]", "[skip ci]")])
def test_a_title_makes_no_draft_and_skips_no_checks(title, active):
    assert active not in inert_title(title, 100)
    assert inert_title(title, 100).replace("\u2060", "") == title
