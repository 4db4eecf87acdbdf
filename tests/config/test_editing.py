import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remit.config.editing import add_entry, append_instructions, remove_entry, set_key
from remit.config.yamlfile import read_yaml
from remit.errors import Invalid

EDITS = [
    (
        add_entry,
        ("allow", "b"),
        "allow:\n    - a  # one\n# next\nask: []\n",
        "allow:\n    - a  # one\n    - b\n# next\nask: []\n",
    ),
    (add_entry, ("allow", "b"), "allow:\n- a", "allow:\n- a\n- b\n"),
    (add_entry, ("allow", "*"), "allow: [a]  # one\n", 'allow: [a, "*"]  # one\n'),
    (add_entry, ("allow", "b"), "allow: [\n  a,\n]\n", "allow: [\n  a,\n  b,\n]\n"),
    (add_entry, ("allow", "b"), "allow: [\n  a,  # one\n]\n", "allow: [\n  a,  # one\n  b,\n]\n"),
    (add_entry, ("allow", "b"), "allow:  # none\nask: []\n", "allow: [b]  # none\nask: []\n"),
    (add_entry, ("allow", "b"), "# Empty.\n", "# Empty.\nallow: [b]\n"),
    (add_entry, ("allow", "a"), "allow: [a]\n", "allow: [a]\n"),
    (add_entry, ("deny", "b"), "---\ntitle: |\n  x\n...\n", "---\ntitle: |\n  x\ndeny: [b]\n...\n"),
    (
        add_entry,
        ("ask", {"action": "a", "when": "x > 1"}),
        "ask:\n  - b\n",
        "ask:\n  - b\n  - {action: a, when: x > 1}\n",
    ),
    (add_entry, ("ask", "b"), "allow: &x [a]\nask: *x\n", "allow: &x [a]\nask: [a, b]\n"),
    (add_entry, ("allow", "b"), "allow: &x\n  - a  # one\n", "allow: &x\n  - a  # one\n  - b\n"),
    (remove_entry, ("allow", "a"), "allow:\n  # both\n  - a\n  - b  # two\n", "allow:\n  # both\n  - b  # two\n"),
    (remove_entry, ("allow", "a"), "allow:  # all\n  - a\nask: []\n", "allow: []  # all\nask: []\n"),
    (remove_entry, ("allow", "a"), "allow: [a, b, a]\n", "allow: [b]\n"),
    (remove_entry, ("allow", "a"), "allow: [\n  a,\n  b,  # two\n]\n", "allow: [\n  b,  # two\n]\n"),
    (remove_entry, ("ask", lambda entry: "when" in entry), "ask:\n- action: a\n  when: x\n- b\n", "ask:\n- b\n"),
    (
        append_instructions,
        ("Two.",),
        "instructions: |  # all\n    One.\n\nask: []\n",
        "instructions: |  # all\n    One.\n    Two.\n\nask: []\n",
    ),
    (
        append_instructions,
        ("Two.",),
        "instructions: >-\n  One\n  more.\n",
        "instructions: >-\n  One\n  more.\n\n  Two.\n",
    ),
    (append_instructions, ("Two.",), "instructions: One.  # all\n", "instructions: |  # all\n  One.\n  Two.\n"),
    (append_instructions, ("One.",), "title: T\n", "title: T\ninstructions: |\n  One.\n"),
    (set_key, ("enabled", True), "enabled:   false  # for now\n", "enabled:   true  # for now\n"),
    (set_key, ("title", "true"), "title: T\n", 'title: "true"\n'),
]


@pytest.mark.parametrize(("edit", "arguments", "before", "after"), EDITS)
def test_an_edit_changes_only_its_own_lines(edit, arguments, before, after):
    for saved in (
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ):
        assert edit(saved(before), *arguments) == saved(after)


def test_a_json_file_stays_json():
    data = json.dumps({"title": "Zoë", "allow": ["a", "b"]}, indent=2).encode()
    data = append_instructions(add_entry(remove_entry(data, "allow", "b"), "deny", "b"), "Be kind.")
    assert json.loads(data) == {"title": "Zoë", "allow": ["a"], "deny": ["b"], "instructions": "Be kind.\n"}


def test_a_list_that_another_key_shares_is_not_changed_for_both():
    with pytest.raises(Invalid, match="anchor"):
        add_entry(b"allow: &x [a]\nask: *x\n", "allow", "b")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from([case[2] for case in EDITS if "&" not in case[2]]), st.text(min_size=1))
def test_any_text_stays_one_value_and_no_comment_is_lost(before, text):
    data, value = before.encode(), read_yaml(before.encode()).value or {}
    edited = set_key(add_entry(data, "allow", text), "description", text)
    allowed = list(dict.fromkeys([*(value.get("allow") or []), text]))
    result = read_yaml(edited).value
    assert result | {"allow": list(dict.fromkeys(result["allow"]))} == value | {"allow": allowed, "description": text}
    assert all(comment in edited for comment in re.findall(rb"# \w+", data))
    assert text not in read_yaml(remove_entry(edited, "allow", text)).value["allow"]
    assert text.replace("\r\n", "\n").strip("\n") in read_yaml(append_instructions(data, text)).value["instructions"]
