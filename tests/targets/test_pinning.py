"""Writing a server's tools into a plugin file, and calling tools whose schemas are as odd as real ones."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remit.config.actions import Operation
from remit.config.files import File, read_file
from remit.config.plugins import PluginFile
from remit.errors import Invalid
from remit.setup.pinning import pin_tools
from remit.text import visible
from tests.support.mcp_server import tool

REVIEWED = """\
# Ours.
protocol: mcp
actions:
  look:
    read_only: false  # It logs.
    timeout: 5s
    description: Does look.
    annotations: {readOnlyHint: true}
    input_schema: {type: object, properties: {}}
"""


def plugin(data="protocol: mcp\n", path="plugins/kit.yaml"):
    file = read_file(path, data if isinstance(data, bytes) else data.encode(), PluginFile)
    assert isinstance(file, File), file
    return file


def operation(schema):
    file = plugin(pin_tools(plugin(), [tool("t", inputSchema={"type": "object"} | schema)]).data)
    made = Operation("t", file.model.actions["t"], file.model)
    assert list(made.problems()) == []
    return made


awkward = st.sampled_from(
    ["no", "null", "True", "~", "1e3", "0x1F", "a: b", "a #b", "- a", "=", "a,]", " a\n b ", "a\n\n"]
)
texts = awkward | st.text(max_size=12) | st.text("ab \n\t\"'\\:#,\u200b\x85é", max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(texts.filter(lambda key: key != "<<"), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=150)
@given(texts.filter(bool), texts, values, st.sampled_from(["yaml", "json"]))
def test_whatever_a_server_sends_is_pinned_exactly_and_hides_nothing(name, description, value, kind):
    tools, path = [tool(name, {"x": {"const": value}}, description=description)], f"plugins/kit.{kind}"
    first = pin_tools(plugin('{"protocol": "mcp"}' if kind == "json" else "protocol: mcp\n", path), tools)
    assert (len(first.added), first.skipped) == (1, {})
    assert visible(first.data.decode(), keep="\n") == first.data.decode()
    again = pin_tools(plugin(first.data, path), tools)
    assert (again.data, again.digest, again.gone) == (first.data, "", [])


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_what_people_wrote_stays(saved):
    changed = tool("look", description="Looks.", annotations={"readOnlyHint": True})
    pinning = pin_tools(plugin(saved(REVIEWED)), [changed])
    assert pinning.changed == {"look": ["description"]}
    assert pinning.data == saved(REVIEWED.replace("Does look.", "Looks.")).removeprefix(b"\xef\xbb\xbf")


def test_a_hint_that_is_taken_back_takes_read_only_with_it():
    pinning = pin_tools(plugin(REVIEWED.replace("false", "true")), [tool("look", annotations={"readOnlyHint": False})])
    assert plugin(pinning.data).model.actions["look"].read_only is None


def test_names_stay_distinct_and_a_broken_tool_keeps_no_other_out():
    broken = [tool("elsewhere", {"x": {"$ref": "#/nowhere"}}), tool("huge", {"x": {"maximum": 10**30}})]
    pinning = pin_tools(plugin(), [tool("a/b"), tool("a b"), tool("a_b"), tool("x" * 200), *broken])
    actions = plugin(pinning.data).model.actions
    assert [entry.tool or name for name, entry in actions.items()] == ["a/b", "a b", "a_b", "x" * 200]
    assert list(pinning.skipped) == ["elsewhere", "huge"]


def test_a_definition_shared_through_an_anchor_is_not_changed_for_both():
    shared = "protocol: mcp\nactions:\n  a: &same {description: D}\n  b: *same\n"
    with pytest.raises(Invalid, match="anchor"):
        pin_tools(plugin(shared), [tool("a", description="D"), tool("b", description="Other")])


def test_defaults_that_fit_are_applied_and_others_are_left_to_the_server():
    properties = {
        "limit": {"type": "integer", "default": 10},
        "page": {"type": "integer", "minimum": 1, "default": 0},
        "tags": {"type": "array", "default": ""},
        "since": {"type": "string", "default": None},
    }
    assert operation({"properties": properties}).checked({}) == {"limit": 10}


def test_a_default_does_not_exclude_what_was_given():
    choice = {"properties": {"id": {"default": 1}, "name": {}}, "oneOf": [{"required": ["id"]}, {"required": ["name"]}]}
    assert operation(choice).checked({"name": "a"}) == {"name": "a"}


@pytest.mark.parametrize(
    "more",
    [
        {"allOf": [{"properties": {"b": {}}}]},
        {"patternProperties": {"^b": {}}, "additionalProperties": False},
        {"required": ["b"]},
    ],
)
def test_parameters_named_outside_properties_are_accepted(more):
    assert operation({"properties": {"a": {}}} | more).checked({"b": 1}) == {"b": 1}
    with pytest.raises(Invalid, match="no such parameter"):
        operation({"properties": {"a": {}}}).checked({"b": 1})
