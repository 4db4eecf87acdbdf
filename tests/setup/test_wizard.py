"""`remit connect` by flags and routes: the steps' true state, who may take them, and what they write."""

import json
import shutil

from hypothesis import given, settings
from hypothesis import strategies as st

from remit.bundled import bundled
from remit.setup.edits import Assignment, agent_files
from tests.support.configs import policy_with
from tests.support.events import KEY, deliver, reply
from tests.support.proposing import Desk
from tests.support.wizard import Terminal, assert_nowhere, done, steps, take

TOKEN = "wizard-canary-Tq83mZx1"
ALL = ["enable", "credentials", "assign", "webhook", "test"]


def test_a_system_that_does_not_exist_reports_the_steps_of_its_plugin(world):
    head = world.git("rev-parse", "HEAD")
    unknown = steps(world, "tickets")
    assert [(name, step["done"]) for name, step in unknown.items()] == [(name, False) for name in ALL]
    assert unknown["webhook"]["url"] == f"{world.url}/hooks/tickets"
    assert list(steps(world, "mail")) == ["enable", "credentials", "assign", "test"]
    assert list(steps(world, "llm", "--plugin", "openai")) == ["enable", "credentials", "assign", "test"]
    assert "to do" in world.cli("connect", "gitea", check=0).stdout
    assert world.git("rev-parse", "HEAD") == head

    world.apply({"plugins/clock.yaml": "actions: {now: {path: /now}}\n"})
    assert list(steps(world, "clock")) == ["enable", "assign"]
    world.cli("connect", "tickets", "--public-url", "https://remit.example.com", check=1)
    world.cli("connect", "helpdesk", "--public-url", "https://remit.example.com/ops/", check=0)
    assert steps(world, "tickets")["webhook"]["url"] == "https://remit.example.com/ops/hooks/tickets"


def test_steps_done_and_undone_by_hand_show_their_true_state(world):
    world.cli("connect", "desk", "--plugin", "helpdesk", "--url", world.target.url, check=0)
    world.restart()
    assert done(world, "desk") == ["enable"]

    world.deposit("desk", "token", TOKEN, world.target.url)
    world.deposit("desk", "webhook", KEY, world.target.url)
    world.apply({"roles/desk.yaml": "allow: [desk.get_ticket]\n", "agents/clerk.yaml": "roles: [desk]\n"})
    assert done(world, "desk") == ["enable", "credentials", "assign"]

    assert deliver(world, reply(), "desk", "another key").status_code == 401
    assert "was refused" in steps(world, "desk")["webhook"]["detail"]
    deliver(world, reply(), "desk").raise_for_status()
    world.cli("connect", "desk", "--test", check=0)
    world.restart()
    assert done(world, "desk") == ALL
    assert "No agent wakes" in steps(world, "desk")["webhook"]["detail"]

    world.commit({"agents/clerk.yaml": "roles: [nope]\n"})
    world.sync()
    assert done(world, "desk") == ALL, "a commit that is not active changes nothing"
    world.deposit("desk", "webhook", "a-new-key-123456", world.target.url)
    world.apply({"agents/clerk.yaml": "roles: [desk]\ndeny: [desk.*]\n"})
    assert done(world, "desk") == ["enable", "credentials", "test"]

    world.apply({"systems/desk.yaml": "# Ours\n" + world.read("systems/desk.yaml") + "enabled: false  # for now\n"})
    assert done(world, "desk") == ["credentials"]
    world.cli("connect", "desk", "--enable", check=0)
    assert world.read("systems/desk.yaml").startswith("# Ours\n")
    assert world.read("systems/desk.yaml").endswith("enabled: true  # for now\n")


def test_a_passed_test_counts_only_for_what_was_tested(world):
    def passes_then_lapses(change):
        assert take(world, "helpdesk", "test")["test"]["passed"]
        assert "test" in done(world, "helpdesk")
        change()
        assert "test" not in done(world, "helpdesk")

    take(world, "helpdesk", "test")
    take(world, "helpdesk", "enable", owner="ada")
    take(world, "helpdesk", "webhook")
    assert "test" in done(world, "helpdesk")

    passes_then_lapses(lambda: take(world, "helpdesk", "credentials", secrets={"token": TOKEN}))
    passes_then_lapses(lambda: take(world, "helpdesk", "enable", url=f"{world.target.url}/v2"))
    plugin = world.read("plugins/helpdesk.yaml")
    passes_then_lapses(lambda: world.apply({"plugins/helpdesk.yaml": plugin.replace("/me", "/self")}))

    def revoke():
        world.target.respond = lambda request: (401, {"error": f"bad token {TOKEN}"})
        assert TOKEN not in world.cli("connect", "helpdesk", "--test", check=1).stdout

    passes_then_lapses(revoke)
    probes = [each for each in world.record() if each["action"] == "helpdesk.whoami"]
    assert (probes[-1]["status"], probes[-1]["rule"]) == ("failed", "connection test by ada")
    assert len(probes) == len(world.target.requests)
    assert_nowhere(world, TOKEN)


def test_promise_3_a_secret_goes_only_where_the_person_was_told(world):
    told = steps(world, "helpdesk")["credentials"]["origins"]
    take(world, "helpdesk", "enable", url=world.target.url.replace("127.0.0.1", "localhost"))
    assert "credentials" not in done(world, "helpdesk")
    assert take(world, "helpdesk", "test")["test"]["cause"] == "not_ready"
    refused = take(world, "helpdesk", "credentials", secrets={"token": TOKEN}, origins=told)
    assert "now points at http://localhost" in refused["message"]
    assert world.target.requests == []


def test_only_an_admin_edits_and_an_owner_may_test(world):
    head = world.git("rev-parse", "HEAD")
    edits = {"enable": {}, "credentials": {"secrets": {"token": TOKEN}}, "assign": {"agent": "support"}, "webhook": {}}
    for who in ("ben", "cy", "support"):
        for step, fields in edits.items():
            assert take(world, "helpdesk", step, who, **fields)["status"] == "denied"
    assert take(world, "helpdesk", "test", "ben")["test"]["passed"]
    assert take(world, "helpdesk", "test", "cy")["status"] == "denied"
    assert steps(world, "helpdesk", who="cy")["test"]["done"]
    assert world.api("GET", "/v1/systems/other/setup", who="ben").status_code == 403
    assert world.api("GET", "/v1/systems/other/setup?catalogue=/none", who="cy").status_code == 403
    assert world.git("rev-parse", "HEAD") == head

    world.apply({"plugins/helpdesk.yaml": world.read("plugins/helpdesk.yaml").replace("/me", "/me\n    method: POST")})
    assert take(world, "helpdesk", "test", "ben")["status"] == "denied"


def test_bad_input_is_explained_and_writes_nothing(world, tmp_path):
    head, url = world.git("rev-parse", "HEAD"), world.target.url
    (tmp_path / "key.pem").write_text("-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----\n")
    cases = [
        (["../remit", "--url", url], 1, "cannot name a system"),
        (["remit", "--test"], 1, "Remit's own"),
        (["gitae", "--url", url], 1, "did you mean 'gitea'"),
        (["gitea", "--owner", "ada"], 1, "give its URL"),
        (["gitea", "--url", f"http://bot:{TOKEN}@127.0.0.1"], 1, "must not hold a user or password"),
        (["gitea", "--url", url, "--option", "acount=bot"], 1, "did you mean 'account'"),
        (["jira", "--url", url], 1, "the option 'account' is missing"),
        (["gitea", "--url", url, "--ca-file", tmp_path / "key.pem"], 1, "holds a private key"),
        (["tool", "--command", "server", "--secret-env", f"KEY={TOKEN}"], 1, "name each variable alone"),
        (["helpdesk", "--plugin", "gitea", "--url", url], 1, "under another name"),
        (["helpdesk", "--secret", f"token={TOKEN}"], 2, "takes only a name"),
        (["helpdesk", "--secret", TOKEN], 1, "takes these secrets: token, webhook"),
        (["helpdesk", "--secret", "token"], 1, "is empty"),
        (["helpdesk", "--secret", "token", "--secret", "webhook"], 1, "one line for each"),
        (["helpdesk", "--agent", "suport"], 1, "did you mean 'support'"),
        (["helpdesk", "--agent", "doctor"], 1, "a doctor changes nothing"),
        (["helpdesk", "--agent", "support", "--wake-on", "nothing"], 1, "helpdesk.nothing"),
        (["helpdesk", "--writes", "allow"], 2, "--agent"),
        (["helpdesk", "--test", "--json"], 2, "only reports"),
    ]
    for arguments, status, words in cases:
        said = world.cli("connect", *arguments, check=status)
        assert words in said.stderr
        assert TOKEN not in said.stdout + said.stderr
    assert world.git("rev-parse", "HEAD") == head
    assert_nowhere(world, TOKEN)


def test_a_webhook_key_is_made_once_unless_the_sender_issues_it(world):
    first = take(world, "helpdesk", "webhook")["key"]
    again = take(world, "helpdesk", "webhook")
    assert (again["key"], again["change"]) == (None, None)
    deliver(world, reply(), key=first).raise_for_status()
    second = take(world, "helpdesk", "webhook", replace=True)["key"]
    assert "webhook" not in done(world, "helpdesk")
    assert [deliver(world, reply(), key=key).is_success for key in (first, second)] == [False, True]

    said = world.cli("connect", "slack", "--url", world.target.url, "--webhook", check=0).stdout
    assert "--secret webhook" in said
    assert not steps(world, "slack")["webhook"]["has_key"]
    both = ("--secret", "token", "--secret", "webhook", "--test")
    world.cli("connect", "slack", *both, stdin=f"\ufeff{TOKEN}\r\n{KEY}\r\n")
    assert world.target.requests[-1].headers["authorization"] == f"Bearer {TOKEN}"
    assert steps(world, "slack")["webhook"]["has_key"]
    assert_nowhere(world, first, second, TOKEN, KEY)


def test_a_plugin_from_another_catalogue_must_pass_its_checksum(world, tmp_path):
    catalogue = shutil.copytree(bundled("catalogue"), tmp_path / "catalogue")
    with (catalogue / "zammad" / "1.0.0.yaml").open("a") as file:
        file.write("# Tampered with\n")
    flags = ("--catalogue", catalogue, "--url", world.target.url)
    assert "fails its checksum" in world.cli("connect", "zammad", *flags, check=1).stderr
    assert not (world.repo / "plugins/zammad.yaml").exists()
    world.cli("connect", "github", *flags, check=0)
    assert catalogue.as_uri() in world.read("catalogue.lock")
    with Terminal(world, "connect", "other", "--catalogue", str(tmp_path / "nowhere")) as terminal:
        assert terminal.finish() == 1


def test_an_oauth_system_binds_its_secrets_to_the_token_url_too(world):
    world.apply({"plugins/crm.yaml": "auth: {type: oauth2}\nprobe: me\nactions: {me: {path: /me}}\n"})
    world.target.respond = lambda request: (400, {"error": "invalid_client"})
    token_url = world.target.url.replace("127.0.0.1", "localhost")
    flags = ["--url", world.target.url, "--token-url", f"{token_url}/token", "--test"]
    flags += ["--secret", "client_id", "--secret", "client_secret"]
    assert "refused the credential" in world.cli("connect", "crm", *flags, stdin=f"app-1\n{TOKEN}", check=1).stdout
    assert steps(world, "crm")["credentials"]["origins"] == [world.target.url, token_url]
    world.target.respond = lambda request: {"access_token": "access-1234567", "token_type": "Bearer"}
    said = world.cli("connect", "crm", "--test")
    assert (said.returncode, "access-1234567" in said.stdout) == (0, False), said.stdout


def test_grants_written_by_hand_are_not_widened_unasked():
    policy = policy_with({"agents/clerk.yaml": "allow: [helpdesk.reply]\n"})
    files = agent_files(policy, policy.config.systems["helpdesk"], Assignment("clerk", wake_on=["*"]), "ada")
    assert files == {"agents/clerk.yaml": b"allow: [helpdesk.reply]\nwake_on: [helpdesk.*]\n"}


def test_a_model_is_assigned_as_the_agents_model(world):
    flags = ("--plugin", "openai", "--url", world.target.url, "--agent", "doctor")
    assert "--model" in world.cli("connect", "llm", *flags, check=1).stderr
    world.cli("connect", "llm", *flags, "--model", "small-1", check=0)
    assert "model: {system: llm, name: small-1}" in world.read("agents/doctor.yaml")
    assert steps(world, "llm")["assign"]["agents"] == [{"name": "doctor", "allow": 1, "ask": 0, "conditional": 0}]


def test_on_a_protected_branch_a_step_is_done_only_once_its_proposal_is_merged(unstarted):
    desk = Desk(unstarted).start_bare()
    world = desk.world
    rule = '[ "$1" != refs/heads/main ] || { echo main is a protected branch; exit 1; }'
    flags = ("--plugin", "helpdesk", "--url", world.target.url, "--secret", "token", "--test")

    def merge(step):
        proposal = steps(world, "desk")[step]["proposal"]
        assert step not in done(world, "desk")
        desk.hook("update", "true")
        assert desk.accept({"proposal": proposal["id"], "commit": proposal["commit"]})["status"] == "accepted"
        assert step in done(world, "desk")
        assert steps(world, "desk")[step]["proposal"] is None

    for step in ("enable", "credentials"):
        desk.hook("update", rule)
        said = world.cli("connect", "desk", *flags, stdin=TOKEN, check=3).stdout
        assert "The branch is protected" in said
        assert "pending" in said
        with Terminal(world, "connect", "desk") as terminal:
            if step == "credentials":
                terminal.expect("once the proposal is merged")
                terminal.answer("Agent (")
                terminal.answer("Set up the webhook", "n")
            assert terminal.finish() == 3
        merge(step)
    assert world.target.requests == []
    world.cli("connect", "desk", "--test", check=0)
    assert_nowhere(world, TOKEN)


@settings(max_examples=30)
@given(
    choices=st.lists(st.sampled_from([None, "ask", "allow", "none"]), min_size=1, max_size=4),
    start=st.sampled_from(["", "# Ours\r\nallow:\r\n  - remit.propose\r\nask:\r\n", json.dumps({"allow": []})]),
)
def test_reads_run_and_writes_follow_the_last_choice(choices, start):
    files = {"agents/clerk.yaml": start}
    for writes in choices:
        policy = policy_with(files)
        files = agent_files(policy, policy.config.systems["helpdesk"], Assignment("clerk", writes=writes), "ada")
    policy = policy_with(files)
    last = [None, "ask", *filter(None, choices)][-1]
    assert policy.decide("clerk", "helpdesk.get_ticket", {"id": 1}).effect == "allow"
    assert policy.decide("clerk", "helpdesk.refund", {"id": 1}).effect == last.replace("none", "deny")
