from remit.server.app import declared_routes
from tests.support.programs import eventually


def works(world, token):
    headers = {"Authorization": f"Bearer {token}"}
    call = world.api("POST", "/v1/actions/helpdesk.get_ticket", who=None, headers=headers, json={"id": 1})
    assert call.status_code == world.api("GET", "/v1/me", who=None, headers=headers).status_code
    return call.status_code == 200


def test_a_token_ends_when_it_is_revoked_or_expires(world):
    first, second = (
        world.cli("token", "create", "--agent", "support", who="ben", check=0).stdout.strip() for _ in "12"
    )
    assert works(world, first) and works(world, second)
    listed = world.cli_json("token", "list", who="ben")
    assert [(token["name"], token["issuer"]) for token in listed] == [
        ("ben", "ada"),
        ("support", "ben"),
        ("support", "ben"),
    ]
    world.cli("token", "revoke", listed[1]["id"][:6], check=0)
    assert not works(world, first) and works(world, second)
    world.cli("token", "revoke", second, "--state", world.state, *world.database_options, who=None, check=0)
    assert not works(world, second)
    brief = world.api("POST", "/v1/tokens", json={"kind": "agent", "name": "support", "ttl": 0.5}).json()["token"]
    eventually(
        lambda: (
            world.api(
                "POST", "/v1/actions/helpdesk.list_tickets", who=None, headers={"Authorization": f"Bearer {brief}"}
            ).status_code
            == 401
        )
    )
    assert "did you mean 'support'" in world.cli("token", "create", "--agent", "suport", check=1).stderr
    world.cli("token", "create", "--operator", "ada", who="ben", check=1)
    world.cli("token", "create", "--agent", "support", who="cy", check=1)


def test_removing_a_name_revokes_its_tokens_even_if_the_next_commit_brings_it_back(world):
    agent, settings = world.read("agents/support.yaml"), world.read("remit.yaml")
    token, _ = world.token("support"), (world.token("cy"), world.token("ben"))
    assert works(world, token)
    world.commit({"agents/support.yaml": None, "remit.yaml": settings.replace("  cy: auditor\n", "")})
    world.commit({"remit.yaml": "not: [valid"})
    world.apply({"agents/support.yaml": agent, "remit.yaml": settings})
    assert not works(world, token)
    assert [world.api("GET", "/v1/inbox", who=who).status_code for who in ("cy", "ben")] == [401, 200]


def test_merging_a_branch_from_before_an_agent_existed_revokes_nothing(world):
    world.git("branch", "old")
    world.apply({"agents/new.yaml": "roles: [ticket-reader]"})
    token = world.token("new")
    world.git("checkout", "-q", "old")
    world.commit({"notes.md": "one"})
    world.git("merge", "-q", "--no-edit", "main")
    world.git("checkout", "-q", "main")
    world.git("merge", "-q", "--ff-only", "old")
    world.apply()
    assert works(world, token)


def test_an_agents_token_opens_no_operator_route(world):
    routes = [
        route for route in declared_routes() if route.who == "operator" or route.path in ("/v1/status", "/v1/sync")
    ]
    assert len(routes) > 15
    for route in routes:
        path = route.path.replace("{", "").replace("}", "")
        assert [world.api(route.method, path, who=who).status_code for who in ("support", None)] == [403, 401], route
