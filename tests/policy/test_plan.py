from hypothesis import given
from hypothesis import strategies as st

from remit.config.agents import EFFECTS
from remit.policy.plan import access_fingerprint, make_plan, standings
from remit.policy.plan_text import as_markdown, as_text
from remit.setup.scaffold import example_files
from tests.policy.test_rules import LISTS, SETTINGS, as_file
from tests.support.configs import policy_with

SUPPORT, HELPDESK = "agents/support.yaml", "plugins/helpdesk.yaml"


def edited(path, old, new):
    text = example_files()[path].decode()
    assert old in text
    return {path: text.replace(old, new)}


def planned(changes):
    return make_plan(policy_with({}), policy_with(changes)).as_json()


def test_spelling_the_same_access_another_way_changes_nothing():
    assert planned(edited("roles/ticket-reader.yaml", "list_*", "list_tickets")) == {
        "widens": False,
        "agents": [],
        "others": [],
    }


def test_a_plugin_that_grows_reaches_agents_through_a_role_and_a_wildcard():
    grown = edited(HELPDESK, "actions:\n", "actions:\n  list_cards: {path: /cards}\n")
    text = as_text(planned(grown))
    assert (
        "+ gains helpdesk.list_cards: allow (through helpdesk.list_* in the role ticket-reader, a new action)  WIDENS"
        in text
    )
    assert access_fingerprint(policy_with(grown), "support") != access_fingerprint(policy_with({}), "support")


def test_changed_conditions_and_losses_are_shown_and_only_widening_stands_out():
    text = as_text(planned(edited(SUPPORT, "> 50", "> 500")))
    assert "was: ask when params.amount > 50\n      now: ask when params.amount > 500" in text and "WIDENS" in text
    assert not planned(edited(SUPPORT, "> 50", ">= 30"))["widens"]
    text = as_text(planned(edited(SUPPORT, "  - helpdesk.reply\n", "")))
    assert "- loses helpdesk.reply: was allow" in text and "Nothing widens" in text


def test_what_points_elsewhere_and_who_gets_power_widen():
    changes = edited("systems/helpdesk.yaml", "help.example.com", "evil.example") | edited(
        "remit.yaml", "ben: member", "ben: admin"
    )
    plan = planned(changes | edited(HELPDESK, "/tickets/{id}/close", "/tickets/{id}/purge"))
    found = [(item["kind"], item["name"], item["key"], item["widens"]) for item in plan["others"]]
    assert found == [
        ("operator", "ben", "role", True),
        ("system", "helpdesk", "url", True),
        ("action", "helpdesk.close_ticket", "path", True),
    ]


def test_config_text_cannot_leave_the_markdown_fence():
    markdown = as_markdown(planned(edited(HELPDESK, "Close a ticket.", '"```\\n@everyone \\u202e"')))
    assert markdown.count("\n````") == 2 and "\u202e" not in markdown and "\n@everyone" not in markdown


@given(LISTS, LISTS)
def test_whenever_some_call_gets_more_the_plan_says_that_it_widens(before, after):
    old, new = (policy_with({"agents/x.yaml": as_file(lists)}) for lists in (before, after))
    ranks = [
        [EFFECTS.index(each.decide("x", "helpdesk.refund", {"amount": n}).effect) for each in (old, new)]
        for n in (1, 3, 4, 6, 9)
    ]
    plan = make_plan(old, new)
    assert plan.widens or all(now >= was for was, now in ranks)
    assert plan.agents or all(now == was for was, now in ranks)


@st.composite
def policies(draw):
    rails = as_file(draw(LISTS))
    files = {"agents/x.yaml": as_file(draw(LISTS)) | {"roles": ["r"]}, "roles/r.yaml": as_file(draw(LISTS))}
    refund = draw(st.sampled_from(["", "    read_only: true\n"]))
    added = draw(st.sampled_from(["", "  refuse: {path: /no, params: {amount: {type: number, default: 1}}}\n"]))
    plugin = edited(HELPDESK, "  refund:\n", f"{added}  refund:\n{refund}")
    return policy_with(files | plugin | {"remit.yaml": SETTINGS | {"ask": rails["ask"], "deny": rails["deny"]}})


@given(policies(), policies())
def test_a_plan_lists_exactly_the_actions_whose_standing_differs(old, new):
    before, after = standings(old, "x"), standings(new, "x")
    listed = {item["action"] for agent in make_plan(old, new, ["x"]).agents for item in agent["access"]}
    assert listed == {name for name in before | after if before.get(name) != after.get(name)}


def test_a_replay_judges_long_values_too(world):
    for text in ("short", "long" * 2000):
        world.call("helpdesk.reply", {"id": 1, "text": text})
    world.write(edited(SUPPORT, "ask:\n", "ask:\n  - {action: helpdesk.reply, when: params.text.endsWith('long')}\n"))
    [change] = world.cli_json("plan", "HEAD", "--replay")["replay"]["changes"]
    assert (change["count"], change["after"], change["examples"][0]["params"]) == (1, "ask", "8,018 bytes of values")


def test_plan_shows_what_merging_does_and_replays_the_record(world):
    for amount in (10, 30, 40, 60, 60):
        world.call("helpdesk.refund", {"id": 1, "amount": amount})
    world.git("checkout", "-qb", "monday")
    world.commit(edited(SUPPORT, "> 50", "> 20") | {"tests/support.yaml": None})
    world.git("checkout", "-q", "main")
    world.apply({"roles/ticket-reader.yaml": "allow: [helpdesk.get_ticket]"})

    text = world.cli("plan", "main", "monday", "--replay", check=0).stdout
    assert "list_tickets" not in text
    assert "Replay of 4 recorded calls" in text
    assert "2 calls of helpdesk.refund by support that ran would wait for approval" in text
    assert '"amount": 40' in text
    assert world.cli("plan", "main", "monday", "--format", "markdown", check=0).stdout.startswith("### Remit plan")
    world.write({"agents/new.yaml": "allow: [helpdesk.reply]"})
    assert [(agent["agent"], agent["change"]) for agent in world.cli_json("plan", "HEAD")["agents"]] == [
        ("new", "added")
    ]


def test_a_shallow_clone_explains_itself_rather_than_report_no_change(unstarted):
    first = unstarted.commit()
    unstarted.commit(edited(SUPPORT, "> 50", "> 500"))
    unstarted.git("clone", "-q", "--depth=1", unstarted.repo.as_uri(), str(unstarted.folder / "shallow"))
    assert "--unshallow" in unstarted.cli("plan", first, "HEAD", "--repo", "../shallow", check=1).stderr
