import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remit.config.yamlfile import read_yaml
from remit.reconciler.loading import load_policy
from remit.setup.scaffold import example_files
from tests.support.configs import files_with, problems_with

AGENT, PLUGIN, SYSTEM = "agents/x.yaml", "plugins/x.yaml", "systems/x.yaml"


def test_the_example_has_no_problems():
    assert load_policy(example_files(), strict=True)[1] == []


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (AGENT, "title: X\nalow: []", "x.yaml:2: unknown key 'alow'; did you mean 'allow'?"),
        (AGENT, "ask:\n  - action: helpdesk.refund\n    wen: x", "x.yaml:3: unknown key 'wen'; did you mean 'when'?"),
        (
            AGENT,
            "allow:\n  - helpdesk.refnd",
            "x.yaml:2: 'helpdesk.refnd' matches no action; did you mean 'helpdesk.refund'?",
        ),
        (AGENT, "deny: [helpdsk.*]", "matches no action"),
        (AGENT, "allow: [remit.*]", "name each of Remit's own actions in full"),
        (AGENT, "roles: [ticket-raeder]", "did you mean 'ticket-reader'?"),
        (AGENT, "owner: bne", "there is no operator 'bne'"),
        (AGENT, "kind: docter", "did you mean 'doctor'?"),
        (AGENT, "allow: helpdesk.refund", "'allow' must be a list"),
        (
            AGENT,
            "ask: [{action: helpdesk.refund, when: params.amuont > 5}]",
            "no parameter 'amuont'; did you mean 'amount'?",
        ),
        (AGENT, "ask: [{action: helpdesk.refund, when: 'params[\"amuont\"] > 5'}]", "no parameter 'amuont'"),
        (AGENT, "ask: [{action: helpdesk.*, when: params.amount > 5}]", "write has(params.amount)"),
        (
            AGENT,
            "ask: [{action: helpdesk.refund, when: param.amount > 5}]",
            "no variable 'param'; did you mean 'params'?",
        ),
        (
            AGENT,
            "ask: [{action: helpdesk.refund, when: action.metod == ''}]",
            "no field 'metod'; did you mean 'method'?",
        ),
        (AGENT, "ask: [{action: helpdesk.refund, when: params.amount >}]", "not valid CEL"),
        (AGENT, "allow: [{action: helpdesk.refund, when: }]", "write a CEL expression"),
        (AGENT, f"allow: [{{action: helpdesk.refund, when: '{'1+' * 3000}1'}}]", "REMIT_LIMIT_EXPRESSION_CHARACTERS"),
        (AGENT, "schedule: every day", "five cron fields"),
        (AGENT, "timezone: Mars/Base", "no time zone"),
        (AGENT, "wake_on: [helpdesk.customer_replies]", "did you mean 'helpdesk.customer_replied'?"),
        (AGENT, "allow: [remit.work_record]", "only an agent of `kind: doctor`"),
        (AGENT, "allow: [remit.decide]", "only an agent of `kind: watcher`"),
        (AGENT, "kind: doctor\nroles: [ticket-reader]", "x.yaml:2: a doctor changes nothing"),
        (AGENT, "model: {system: helpdesk, name: m}", "not a system with a chat action"),
        ("agents/Big_Name.yaml", "", "rename the file"),
        ("agents/ada.yaml", "", "an operator is named 'ada' too"),
        ("agents/support.yml", "", "has the same name"),
        ("agent/x.yaml", "", "warning: this file is ignored; did you mean 'agents'?"),
        ("agents/team/x.yaml", "", "warning: this file is ignored"),
        ("remit.yaml", "version: 1\noperators: {ben: member}", "remit.yaml:2: nobody is an admin"),
        ("remit.yaml", None, "remit.yaml:1: this file is missing"),
        ("remit.yaml", "version: 1\noperators: {ada: admin, ben: member}\ndeny: [gone.*]", "remit.yaml:3: warning:"),
        (SYSTEM, "plugin: helpdsk\nurl: https://a.example", "did you mean 'helpdesk'?"),
        (SYSTEM, "plugin: helpdesk\nurl: https://me:pw@a.example", "must not hold a user or password"),
        (SYSTEM, "plugin: helpdesk\ncommand: [sh]", "only for a plugin with `protocol: mcp`"),
        (SYSTEM, "plugin: helpdesk\nurl: https://a.example\nca_file: ca.pem", "not a PEM certificate"),
        (PLUGIN, "actions: {a: {path: 'https://evil.example/'}}", "the host belongs in the system's `url`"),
        (PLUGIN, "actions: {a: {path: /a/../b}}", "must not hold . or .."),
        (PLUGIN, "actions: {a: {path: /, params: {n: {maximun: 3}}}}", "did you mean 'maximum'?"),
        (PLUGIN, "actions: {a: {path: /, params: {n: {type: intger}}}}", "not a valid JSON Schema"),
        (PLUGIN, "actions: {a: {path: /, params: {n: {$ref: 'file:///x.json'}}}}", "not a valid JSON Schema"),
        (PLUGIN, "actions: {a: {path: /, params: {n: {type: integer, default: x}}}}", "default does not fit"),
        (PLUGIN, "actions: {a: {path: /, params: {Host: {in: header}}}}", "cannot set the header"),
        (PLUGIN, "actions: {a: {path: /, required: [n]}}", "there is no parameter 'n'"),
        (PLUGIN, f"actions:\n  a:\n    params: {{n: {{maximum: {2**64}}}}}", "x.yaml:3: this integer does not fit"),
        (PLUGIN, "timeout: 9999999999999d", "longer than 1,000 years"),
        (PLUGIN, f"max_result: {'9' * 400}B", "is not a size"),
        ("plugins/x.json", '{\n"title": "a",\n"title": "b"}', "x.json:3: the key 'title' is here and on line 2"),
        ("plugins/x.json", '{\n"title": "a"\n"probe": "b"}', "x.json:3: this is not valid JSON"),
        (PLUGIN, "probe: b\nactions: {a: {path: /}}", "there is no action 'b'"),
        (PLUGIN, "#" * (4 * 2**20 + 1), "REMIT_LIMIT_CONFIG_FILE_BYTES"),
        ("secrets/helpdesk/token.yaml", "value: plain\n", "secrets/helpdesk/token.yaml:1: "),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_named_with_its_place_and_remedy(path, text, expected):
    problems = problems_with({path: text})
    assert any(expected in problem for problem in problems), problems


def test_problems_in_several_files_come_at_once_and_a_broken_file_causes_no_more():
    problems = problems_with({"plugins/helpdesk.yaml": "titel: x", AGENT: "owner: nobody", "roles/r.yaml": "[1]"})
    assert [problem.partition(":")[0] for problem in problems] == [AGENT, "plugins/helpdesk.yaml", "roles/r.yaml"]


def test_an_optional_parameter_may_be_read_behind_has_and_text_is_not_code():
    when = "has(params.amount) && params.amount > 5 && 'params.nothing' != agent"
    assert problems_with({AGENT: {"ask": [{"action": "helpdesk.*", "when": when}]}}) == []


def test_a_failed_policy_test_stops_a_commit_only_if_it_grants_too_much():
    def case(expect):
        return {
            "tests/t.yaml": [
                {"agent": "support", "action": "helpdesk.refund", "params": {"amount": 60}, "expect": expect}
            ]
        }

    assert "gets ask, not allow (agents/support.yaml:12" in problems_with(case("allow"))[0]
    assert load_policy(files_with(case("allow")), strict=True)[0] is None
    assert load_policy(files_with(case("allow")))[0] is not None
    assert load_policy(files_with(case("deny")))[0] is None


ODD = st.recursive(
    st.sampled_from([None, True, 0, -1, 2**70, 1.5, "", "x", "*", "{", "/{id}", "\0", "params.x", "helpdesk.refund"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "action", "in", "as", "$ref", "default", "required", "x"]), inner, max_size=2
        )
    ),
    max_leaves=4,
)


@settings(max_examples=400)
@given(st.data())
def test_any_value_anywhere_gives_problems_or_a_usable_config(data):
    path = data.draw(st.sampled_from(sorted(path for path in example_files() if path[0] != "." and ".yaml" in path)))
    document = read_yaml(example_files()[path])
    *steps, last = data.draw(st.sampled_from(list(document.lines)))
    node = document.value
    for step in steps:
        node = node[step]
    node[last] = data.draw(ODD)
    policy, problems = load_policy(files_with({path: json.dumps(document.value)}))
    assert policy or problems
    for action in policy.actions_of("support") if policy else ():
        assert action.definition
