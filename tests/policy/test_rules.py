import fnmatch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.config.agents import glob
from tests.support.configs import policy_with

SETTINGS = {"version": 1, "operators": {"ada": "admin", "ben": "member"}}


def verdict(agent, action="helpdesk.refund", params=None, **settings):
    policy = policy_with({"agents/x.yaml": agent, "remit.yaml": SETTINGS | settings})
    return policy.decide("x", action, params or {"id": 1, "amount": 60})


def when(condition, action="helpdesk.refund"):
    return [{"action": action, "when": condition}]


@pytest.mark.parametrize(("amount", "effect"), [(50, "allow"), (50.0, "allow"), (50.5, "ask"), (2**64 - 1, "ask")])
def test_integers_and_fractions_compare(amount, effect):
    assert policy_with({}).decide("support", "helpdesk.refund", {"id": 1, "amount": amount}).effect == effect


@pytest.mark.parametrize("effect", ["allow", "ask", "deny"])
@pytest.mark.parametrize("condition", ["params.amount.missing == 1", "params.amount", "1 / 0 == 1"])
def test_a_rule_that_cannot_be_evaluated_denies(effect, condition):
    agent = {"allow": ["helpdesk.*"]}
    agent[effect] = agent.get(effect, []) + when(condition)
    assert (verdict(agent).effect, "could not be evaluated" in verdict(agent).reason) == ("deny", True)


def test_guard_rails_tighten_and_never_grant():
    assert verdict({}, ask=["*"]).effect == "deny"
    assert verdict({"allow": ["helpdesk.*"]}, ask=["*"]).place == "remit.yaml:1"
    assert verdict({"ask": ["helpdesk.*"]}, deny=when("!action.read_only", "*")).effect == "deny"
    assert verdict({"allow": ["helpdesk.*"]}, deny=when("agent == 'other'", "*")).effect == "allow"


def test_a_wildcard_never_grants_remits_own_actions_but_can_tighten_them():
    assert verdict({"allow": ["*"], "ask": ["*"]}, "remit.propose").effect == "deny"
    assert verdict({"allow": ["remit.propose"], "ask": ["*"]}, "remit.propose").effect == "ask"
    assert verdict({"allow": ["remit.create_agent"]}, "remit.create_agent").effect == "ask"


def test_a_broad_deny_leaves_the_means_to_report():
    assert verdict({"deny": ["*"]}, "remit.report", ask=["*"]).effect == "allow"
    assert verdict({"deny": ["remit.report"]}, "remit.report").effect == "deny"


def test_an_agent_is_listed_only_what_it_could_be_granted():
    agent = {
        "allow": when("action.read_only", "helpdesk.*"),
        "ask": when("params.amount < 5"),
        "deny": ["helpdesk.whoami"],
    }
    listed = [action.name for action in policy_with({"agents/x.yaml": agent}).actions_of("x") if not action.own]
    assert listed == ["helpdesk.get_ticket", "helpdesk.list_tickets", "helpdesk.refund"]


CONDITIONS = {None: lambda n: True, "params.amount > 5": lambda n: n > 5, "params.amount < 8": lambda n: n < 8}
CONDITIONS |= {"params.amount >= 3": lambda n: n >= 3, "params.amount < 4": lambda n: n < 4}
CONDITIONS |= {"action.read_only": lambda n: False, "agent == 'x'": lambda n: True}
ENTRIES = st.lists(
    st.tuples(st.sampled_from(["helpdesk.refund", "*.ref*"]), st.sampled_from(list(CONDITIONS))), max_size=2
)
LISTS = st.fixed_dictionaries({"allow": ENTRIES, "ask": ENTRIES, "deny": ENTRIES})


def as_file(lists):
    return {
        effect: [{"action": action, "when": condition} if condition else action for action, condition in entries]
        for effect, entries in lists.items()
    }


@given(LISTS, LISTS, LISTS, st.integers(1, 10))
def test_deny_beats_ask_beats_allow_wherever_the_rules_stand(own, role, rails, amount):
    del rails["allow"]
    files = {"agents/x.yaml": as_file(own) | {"roles": ["r"]}, "roles/r.yaml": as_file(role)}
    policy = policy_with(files | {"remit.yaml": SETTINGS | as_file(rails)})

    def matches(effect, *sources):
        return any(CONDITIONS[condition](amount) for source in sources for _, condition in source.get(effect, ()))

    granted = matches("allow", own, role) or matches("ask", own, role)
    denied = not granted or matches("deny", own, role, rails)
    expected = "deny" if denied else "ask" if matches("ask", own, role, rails) else "allow"
    assert policy.decide("x", "helpdesk.refund", {"amount": amount}).effect == expected


@given(st.text("ab.*", max_size=7), st.text("ab.", max_size=7))
def test_a_star_matches_any_run_of_characters(pattern, name):
    assert bool(glob(pattern).fullmatch(name)) == fnmatch.fnmatchcase(name, pattern)


@pytest.mark.parametrize(
    "when", ["params.id == 7", "params.id == '7'", "params.id in [6, 7]", "7 == params['id']", "!(params.id != 7)"]
)
def test_a_number_in_a_url_is_the_same_with_or_without_quotes(when):
    policy = policy_with(
        {
            "plugins/p.yaml": {"actions": {"get": {"path": "/items/{id}"}}},
            "systems/s.yaml": "plugin: p\nurl: https://a.example",
            "agents/x.yaml": {"allow": ["s.get"], "deny": [{"action": "s.get", "when": when}]},
        }
    )
    effects = [policy.decide("x", "s.get", {"id": value}).effect for value in (7, "7", 7.0, 8, "8", "seven")]
    assert effects == ["deny"] * 3 + ["allow"] * 3
