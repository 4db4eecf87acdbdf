"""Taking away unused grants, over random configs."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from remit.config.agents import EFFECTS, ReviewSettings
from remit.doctor.actions import describe_rules
from remit.doctor.checks import Case
from remit.doctor.checks.privilege import unused_grants
from remit.reconciler.loading import load_policy

NAMES = ["get_a", "get_b", "put_a", "put_b"]
ACTIONS = [f"s.{name}" for name in NAMES]
FIXED = {
    "remit.yaml": {"version": 1, "operators": {"ada": "admin"}, "ask": ["s.put_b"]},
    "systems/s.yaml": {"plugin": "p", "url": "https://s.example.com"},
    "plugins/p.yaml": {"actions": {name: {"path": "/{id}"} for name in NAMES}},
}
PATTERNS = st.sampled_from([*ACTIONS, "s.*", "s.get_*", "s.*_a", "*"])
ENTRIES = PATTERNS | st.fixed_dictionaries(
    {"action": st.sampled_from(["s.*", *ACTIONS]), "when": st.just("params.id > 1")}
)
RULES = st.fixed_dictionaries(
    {
        "allow": st.lists(ENTRIES, max_size=3),
        "ask": st.lists(ENTRIES, max_size=2),
        "deny": st.lists(ENTRIES, max_size=1),
    }
)


def policy_of(role, agent_text):
    files = {path: json.dumps(value).encode() for path, value in (FIXED | {"roles/r.yaml": role}).items()}
    policy, problems = load_policy(files | {"agents/a.yaml": agent_text.encode()})
    assert policy, problems
    return policy


@settings(max_examples=300)
@given(RULES, RULES, st.booleans(), st.sets(st.sampled_from(ACTIONS), min_size=1))
def test_no_call_gets_easier_and_no_call_of_a_used_action_changes(own, role, has_role, unused):
    lists = own | {"roles": ["r"] * has_role}
    text = "".join(f"{key}:  # kept\n" + "".join(f"  - {json.dumps(e)}\n" for e in lists[key]) for key in lists)
    before = policy_of(role, text)
    held = {action.name for action in before.actions_of("a")}
    rows = [{"action": name, "held_since": "2027-01-01T00:00Z", "ok_calls_since": 999} for name in unused & held]
    record = {"agent": "a", "since": "2027-01-01T00:00Z", "until": "2027-04-01T00:00Z", "unused_grants": rows}
    file = {"rules": list(describe_rules(before, "a")), "tested": {"allow": [], "ask": []}, "proposals": []}
    for diagnosis in unused_grants(Case(record, file, record, ReviewSettings())):
        edited = diagnosis.edit(text)
        after = policy_of(role, edited)
        assert edited.count("# kept") == 4
        assert {action.name for action in after.actions_of("a")} < held
        for action in ACTIONS:
            for params in ({"id": 1}, {"id": 2}):
                was, now = (policy.decide("a", action, params).effect for policy in (before, after))
                assert EFFECTS.index(now) >= EFFECTS.index(was) if action in unused else now == was
