import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.config.yamlfile import YamlError, read_yaml
from tests.support.configs import policy_with


def test_words_and_times_stay_text():
    document = read_yaml(b"on: push\ncountry: NO\nat: 10:00\nday: 2027-01-02\nyes: off\nn: 0x10\nf: 1e3\nnone: ~")
    texts = {"on": "push", "country": "NO", "at": "10:00", "day": "2027-01-02", "yes": "off"}
    assert document.value == texts | {"n": 16, "f": 1000.0, "none": None}


def test_a_duplicate_key_names_both_lines():
    with pytest.raises(YamlError, match="'effect' is here and on line 1") as raised:
        read_yaml(b"effect: deny\nother: 1\neffect: allow\n")
    assert raised.value.line == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bom_and_crlf_give_the_same_policy(encoding):
    text = "deny: [helpdesk.refund]\ninstructions: |\n  Grüße\n  two\nallow: [helpdesk.*]\n"
    saved = policy_with(
        {"agents/support.yaml": None, "agents/support.yml": text.replace("\n", "\r\n").encode(encoding)}
    )
    assert (
        saved.config.agents["support"].model
        == policy_with({"agents/support.yaml": text}).config.agents["support"].model
    )
    assert saved.decide("support", "helpdesk.refund", {}).place == "agents/support.yml:1"


def test_anchors_and_merges_work():
    assert read_yaml(b"a: &x {b: 1, c: 2}\nd: {<<: *x, c: 3}").value["d"] == {"b": 1, "c": 3}


BOMB = b"a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + b"".join(
    b"a%d: &a%d [%s]\n" % (level, level, b", ".join([b"*a%d" % (level - 1)] * 9)) for level in range(1, 12)
)


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (BOMB, "REMIT_LIMIT_YAML_ALIAS_NODES"),
        (b"[" * 100_000, "nested too deeply"),
        (b"a: &x [*x]", "no anchor"),
        (b"when: !settled", "quote a value that starts with !"),
        (b"allow: [*]", r"quote a value that starts with \*"),
        (b"a: 1\n---\nb: 2", "second document"),
        (b"a: 1\n<<<<<<< HEAD\nb: 2\n=======\nb: 3\n>>>>>>> other\n", "merge conflict"),
        (b"a:\n\tb: 1", "line 2 is indented with a tab"),
        ("a:\u00a01\nb: 2".encode(), "line 1 holds a no-break space"),
        (b"```yaml\na: 1\n```", "line 1 is a Markdown fence"),
        (b"a: \xff", "save it as UTF-8"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read_says_what_to_do(data, advice):
    with pytest.raises(YamlError, match=advice):
        read_yaml(data)


WORDS = st.text(st.characters(codec="ascii"), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(WORDS.filter(lambda key: key != "<<"), inner, max_size=3)
    ),
)


@given(VALUES)
def test_json_reads_as_the_same_value(value):
    assert read_yaml(json.dumps(value).encode()).value == value
