import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.config.identity import Workload
from tests.support.configs import problems_with
from tests.support.issuer import settings_with

GITHUB = {"issuer": "https://token.actions.githubusercontent.com", "audience": "remit"}


def workload(claims, **more):
    return GITHUB | {"agents": [{"agent": "support", "claims": claims}]} | more


@pytest.mark.parametrize(
    ("wanted", "claims", "matches"),
    [
        ({"repository": "acme/bot", "ref": ["a", "b"]}, {"repository": "acme/bot", "ref": "b"}, True),
        ({"repository": "acme/bot", "ref": "a"}, {"repository": "acme/bot"}, False),
        ({"repository": "acme/bot"}, {"repository": "acme/bot-fork"}, False),
        ({"repository": "acme/bot"}, {"repository": "Acme/bot"}, False),
        ({"repository": "acme/bot"}, {"repository": ["acme/bot"]}, False),
        ({"project_id": "1"}, {"project_id": 1}, True),
        ({"project_id": "1"}, {"project_id": True}, False),
        ({"sub": "s", "groups": "ops"}, {"sub": "s", "groups": ["dev", "ops"]}, True),
        ({"sub": "s", "groups": "ops"}, {"sub": "s", "groups": "devops"}, False),
        ({"sub": "s", "groups": "ops"}, {"sub": "s", "groups": {"ops": 1}}, False),
        ({"email": "a@example.com"}, {"email": "a@example.com", "email_verified": True}, True),
        ({"email": "a@example.com"}, {"email": "a@example.com", "email_verified": "false"}, False),
        ({"email": "a@example.com"}, {"email": "a@example.com"}, False),
    ],
)
def test_a_mapping_matches_what_it_says_and_no_more(wanted, claims, matches):
    assert Workload.model_validate(workload(wanted)).names_for(claims) == ({"support"} if matches else set())


@given(st.text("ab.:/ ", min_size=1, max_size=4), st.text("abAB.:/ \n*", max_size=5))
def test_subjects_match_only_when_equal(wanted, subject):
    assert bool(Workload.model_validate(workload({"sub": wanted})).names_for({"sub": subject})) == (wanted == subject)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (workload({}), "strangers could have these claims"),
        (workload({"ref": "refs/heads/main"}), "strangers could have these claims"),
        (workload({"sub": "repo:acme/*"}), "no wildcard"),
        (workload({"repository": "acme/bot", "ref": None}), "give text in quotes"),
        (workload({"repository_id": 42}), "give text in quotes"),
        (workload({"sub": []}), "give text in quotes"),
        (workload({"sub": "s"}, audience=None), "'audience' is missing"),
        (workload({"sub": "s"}, audience=""), "at least 1 character"),
        (workload({"sub": "s"}, issuer="http://sso.example.com"), "use https://"),
        (workload({"sub": "s"}, keys=[{"kty": "oct", "k": "c2VjcmV0"}]), "public keys only"),
        (workload({"sub": "s"}, audiance="x"), "did you mean 'audience'"),
        (GITHUB | {"agents": [{"agent": "suport", "claims": {"sub": "s"}}]}, "did you mean 'support'"),
    ],
)
def test_a_mapping_that_says_too_little_is_a_problem(entry, said):
    (problem,) = problems_with(settings_with(workloads={"ci": entry}))
    assert problem.startswith("remit.yaml:") and said in problem


def test_an_operator_is_never_known_by_a_name_that_they_chose():
    sso = {"issuer": "https://sso.example.com", "client_id": "remit"}
    (problem,) = problems_with(settings_with(sso=sso | {"operators": {"ada": {"preferred_username": "ada"}}}))
    assert "also name one of sub, email, oid" in problem
