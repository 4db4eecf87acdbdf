import html
import re

from hypothesis import given
from hypothesis import strategies as st

from remit.console import diffs, rendering
from remit.proposals.diffs import line_diff
from remit.text import visible

TEXTS = st.text(st.one_of(st.sampled_from("<>&\"'`\\n\n\r\u202e\u200b"), st.characters()))
OUR_TAGS = re.compile(r'</?(?:mark|code|span)(?: class="line-end")?>')
FILES = st.lists(st.sampled_from(["a", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "\\ x", "b\u2028c"]), max_size=12)


@given(TEXTS)
def test_a_value_is_shown_whole_and_inert(text):
    shown = OUR_TAGS.sub("", str(rendering.exact(text)))
    assert "<" not in shown
    assert html.unescape(shown).replace("\n", "") == visible(text)


@given(TEXTS)
def test_a_message_adds_no_tag_and_hides_nothing(text):
    shown = OUR_TAGS.sub("", str(rendering.sentence(text)))
    assert "<" not in shown
    assert visible(shown, keep="\n\t") == shown


def test_a_hidden_character_differs_from_a_typed_escape():
    assert rendering.exact("\u202e \\u202e") == "<mark>\\u202e</mark> \\u202e"
    assert rendering.commands("run `a <b>`") == "run <code>a &lt;b&gt;</code>"


@given(FILES, FILES)
def test_a_diffs_lines_carry_their_true_numbers(old, new):
    before, after = ({"f": "".join(f"{line}\n" for line in lines).encode()} for lines in (old, new))
    files = diffs.files_in(line_diff(before, after))
    assert [file.path for file in files] == ["f"] * (old != new)
    for file in files:
        assert file.count("added") - file.count("removed") == len(new) - len(old)
        assert all(old[line.old - 1] == line.text for line in file.lines if line.old)
        assert all(new[line.new - 1] == line.text for line in file.lines if line.new)


def test_a_lone_carriage_return_cannot_forge_a_line():
    [file] = diffs.files_in(line_diff({"f": b"a\rb\n"}, {"f": b"a\rc\n"}))
    assert [line.text for line in file.lines if line.kind == "added"] == ["a\rc"]
