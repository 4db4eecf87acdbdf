import re

from tests.support.programs import eventually
from tests.support.proposing import BACKDOOR, BILLING, REVOKED, ROLE, SUPPORT, Desk


def test_promise_7_accepting_writes_what_was_reviewed_and_keeps_a_later_revocation(unstarted):
    desk = Desk(unstarted).start()
    world = desk.world
    odd_bytes = "\ufeff# Kept as it is.  \r\n" + world.read(SUPPORT).replace("\n", "\r\n").rstrip()
    monday = desk.propose(config=odd_bytes)
    assert world.git("rev-parse", monday["branch"]) == monday["commit"]
    assert desk.running(SUPPORT) != monday["config"]
    assert [(item["id"], item["kind"], item["blocking"]) for item in world.inbox()] == [
        (monday["proposal"], "proposal", False)
    ]
    tuesday = desk.apply({BILLING: REVOKED})

    shown = world.cli_json("proposal", "show", monday["proposal"][:6])
    assert (shown["commit"], shown["running"], shown["stale"]) == (monday["commit"], tuesday, False)
    assert "billing" not in shown["diff"]
    done = world.cli_json("proposal", "accept", monday["proposal"], "--commit", monday["commit"])

    assert (done["status"], done["active"]) == ("accepted", True)
    assert desk.running(SUPPORT) == (world.repo / SUPPORT).read_bytes() == odd_bytes.encode()
    assert world.call("helpdesk.refund", {"id": 1, "amount": 5}, who="billing")["status"] == "denied"
    assert world.git("rev-parse", "main^1", "main^2").split() == [tuesday, monday["commit"]]
    assert world.git("status", "--porcelain") == ""
    assert world.inbox() == []
    # From a recorded call to the commit, the proposal and the person.
    call = next(entry for entry in world.record() if entry["action"] == "helpdesk.refund")
    assert world.git("log", "-1", "--format=%(trailers)", call["commit"]).splitlines() == [
        f"Remit-Proposal: {monday['proposal']}",
        "Remit-Author: lead",
        "Remit-Decided-By: ada",
    ]
    assert desk.decisions(monday) == [("ada", "accepted")]


def test_a_later_edit_of_the_same_file_makes_it_stale_until_compared(unstarted):
    desk = Desk(unstarted).start_bare()
    world, base = desk.world, desk.world.git("rev-parse", "HEAD")
    monday = desk.propose()
    tuesday = desk.apply({SUPPORT: world.read(SUPPORT).replace("600", "60")})
    accept = ("proposal", "accept", monday["proposal"], "--commit", monday["commit"])

    refusal = world.cli(*accept, check=1).stderr
    assert "stale" in refusal
    assert "+  calls_per_minute: 60\n" in refusal
    assert f"--against {tuesday}" in refusal
    assert f"--against {tuesday}" in world.cli("proposal", "show", monday["proposal"], check=0).stdout
    for wrong in (base, monday["commit"], "0" * 40):
        world.cli(*accept, "--against", wrong, check=1)
    assert world.sync()["head"] == tuesday

    world.cli(*accept, "--against", tuesday, check=0)
    assert desk.running(SUPPORT) == monday["config"]


def test_a_role_that_grew_makes_it_stale(unstarted):
    desk = Desk(unstarted).start_bare()
    monday = desk.propose("allow:", "roles: [ticket-reader]\nallow:", agent="billing")
    desk.apply({ROLE: "# Only a comment is new.\n" + desk.world.read(ROLE)})
    assert desk.show(monday)["stale"] is False
    tuesday = desk.commit({ROLE: desk.world.read(ROLE) + "  - helpdesk.close_ticket\n"})

    refusal = desk.accept(monday)
    assert refusal["status"] == "stale"
    assert "gains helpdesk.close_ticket" in refusal["message"]
    assert desk.accept(monday, against=tuesday)["status"] == "accepted"
    assert desk.running(BILLING) == monday["config"]


def test_a_change_on_a_head_that_is_not_active_is_not_undone_unseen(unstarted):
    desk = Desk(unstarted).start_bare()
    monday, running = desk.propose(), desk.world.git("rev-parse", "HEAD")
    broken = desk.commit({SUPPORT: desk.world.read(SUPPORT) + "deny: [helpdesk.refnud]\n"})

    refusal = desk.accept(monday, against=running)
    assert (refusal["status"], refusal["against"]) == ("stale", broken)
    assert "+deny: [helpdesk.refnud]" in refusal["undoes"]
    assert desk.accept(monday, against=broken)["active"]


def test_a_commit_added_after_review_is_never_accepted(unstarted):
    desk = Desk(unstarted).start_bare()
    proposal = desk.propose()
    added = desk.add_to_branch(proposal, BACKDOOR)
    assert desk.show(proposal)["moved"]
    assert "pinned" in desk.accept(proposal, commit=added)["message"]
    assert desk.accept(proposal, commit="")["status"] == "invalid"

    assert desk.accept(proposal)["active"]
    assert (desk.running(SUPPORT), desk.running("agents/backdoor.yaml")) == (proposal["config"], None)
    desk.world.git("merge", "--no-edit", added)
    desk.push()
    desk.assert_held("agents/backdoor.yaml")


def test_an_owner_accepts_only_what_gives_no_more_access(unstarted):
    unstarted.write(
        {"remit.yaml": unstarted.read("remit.yaml").replace("  cy:", "  di: member\n  eve: approver\n  cy:")}
    )
    unstarted.write({"tests/support.yaml": None, "roles/careful.yaml": "deny: [helpdesk.close_ticket]\n"})
    unstarted.write({SUPPORT: unstarted.read(SUPPORT).replace("[ticket-reader]", "[ticket-reader, careful]")})
    desk = Desk(unstarted).start()
    text = desk.world.read(SUPPORT)
    for config in (
        text.replace("allow:", "allow:\n  - helpdesk.delete_ticket"),
        text.replace("> 50", "> 5000"),
        re.sub(r"ask:\n(  .*\n)+", "", text),
        text.replace(", careful]", "]"),
        text.replace("owner: ben", "owner: di"),
        text.replace("600", "6000"),
    ):
        wider = desk.propose(config=config)
        assert not desk.show(wider, who="ben")["may_accept"]
        for who in ("ben", "eve"):
            assert "only an admin" in desk.accept(wider, who=who)["message"]
    assert "only an admin" in desk.accept(desk.propose(agent="new", config="owner: eve\n"), who="eve")["message"]

    narrower = text.replace("Answer", "Read").replace("  - helpdesk.reply\n", "") + "deny: [helpdesk.list_*]\n"
    proposal = desk.propose(config=narrower)
    assert desk.accept(proposal, who="cy")["status"] == desk.reject(proposal, who="cy")["status"] == "denied"
    assert desk.accept(proposal, who="di")["status"] == "not_found"
    assert desk.world.cli_json("proposal", "list", who="di") == []
    assert desk.world.api("GET", "/v1/proposals", who="lead").status_code in (401, 403)
    assert desk.accept(proposal, who="ben")["decided_by"] == "ben"


def test_an_owner_may_narrow_a_pattern_to_actions_that_it_granted(unstarted):
    desk = Desk(unstarted)
    unstarted.write({BILLING: "owner: ben\nallow: ['*']\n"})
    desk.start()
    for wider in ("[remit.set_config]", "['helpdesk.*']", "[helpdesk.reply]\nask: [helpdesk.refund]"):
        proposal = desk.propose(agent="billing", config=f"owner: ben\nallow: {wider}\n")
        assert "only an admin" in desk.accept(proposal, who="ben")["message"]
    assert desk.accept(desk.propose("'*'", "helpdesk.reply, helpdesk.refund", agent="billing"), who="ben")["active"]


def test_the_reviewer_is_told_of_a_policy_test_that_would_fail(unstarted):
    desk = Desk(unstarted)
    unstarted.write({"tests/billing.yaml": "- {agent: billing, action: helpdesk.refund, expect: allow}\n"})
    world = desk.start().world
    proposal = desk.propose(agent="billing", config=REVOKED)
    approval = world.call("remit.set_config", {"agent": "billing", "config": REVOKED}, who="lead")["approval"]
    for shown in (world.cli("proposal", "show", proposal["proposal"]).stdout, world.cli("show", approval).stdout):
        assert "1 policy test would fail" in shown
        assert "tests/billing.yaml:1: test failed" in shown
    assert desk.show(desk.propose())["plan"]["notes"] == []
    assert desk.accept(proposal)["active"]


def test_a_decided_proposals_branch_is_deleted_in_time_unless_it_has_moved(unstarted):
    unstarted.env["REMIT_LIMIT_DECIDED_BRANCH_SECONDS"] = "1"
    desk = Desk(unstarted).start_bare()
    world, mirror = desk.world, desk.world.state / "mirror.git"
    gone, moved, rejected, accepted, waiting = (desk.propose("title: ", f"title: {n} ") for n in range(5))
    world.git("branch", "-D", gone["branch"], folder=desk.bare)
    desk.add_to_branch(moved, BACKDOOR)
    for proposal in (gone, moved, rejected):
        desk.reject(proposal)
    desk.accept(accepted)

    def only_those_two_are_left():
        world.sync()
        left = world.git("branch", "--list", "proposals/*", folder=desk.bare).split()
        return set(left) == {moved["branch"], waiting["branch"]}

    eventually(only_those_two_are_left)
    world.git("gc", "--quiet", "--prune=now", folder=mirror)
    assert (
        world.git("log", "-1", "--format=%H", f"refs/remit/{rejected['branch']}", folder=mirror) == rejected["commit"]
    )
    assert "+title: 2 " in desk.show(rejected)["diff"]


def test_proposals_are_validated_not_repeated_and_kept_when_rejected(unstarted):
    desk = Desk(unstarted).start()
    world = desk.world
    for config, fault in (("allow: [helpdesk.refnud]\n", f"{SUPPORT}:1"), (world.read(SUPPORT), "nothing to propose")):
        answer = world.call("remit.propose", {"agent": "support", "config": config, "title": "x"}, who="lead")
        assert answer["status"] == "invalid"
        assert fault in answer["message"]
    world.call("helpdesk.reply", {"id": 1, "text": "Hello"})
    forged = {"title": "Less\n\nRemit-Decided-By: ada\x1b[2J", "rationale": "Why\0\n\nRemit-Decided-By: ada"}
    proposal = desk.propose("  - helpdesk.reply\n", "", **forged)
    assert desk.propose("  - helpdesk.reply\n", "") == proposal
    assert set(proposal) == {"proposal", "commit", "config", "branch"}
    assert "Decided" not in world.git("log", "-1", "--format=%(trailers)", proposal["commit"])
    text = world.cli("proposal", "show", proposal["proposal"], check=0).stdout
    assert "loses helpdesk.reply" in text
    assert "1 call of helpdesk.reply by support that ran would be denied" in text
    assert "\x1b" not in text + world.cli("proposal", "list", check=0).stdout

    world.cli("proposal", "reject", proposal["proposal"], "--reason", "It must reply.", check=0)
    [kept] = world.cli_json("proposal", "list")
    assert (kept["status"], kept["decided_by"], kept["reason"]) == ("rejected", "ada", "It must reply.")
    assert world.cli_json("proposal", "list", "--open") == world.inbox() == []
    assert "-  - helpdesk.reply" in desk.show(proposal)["diff"]
    assert "rejected by ada" in desk.accept(proposal)["message"]


def test_a_checkout_with_uncommitted_work_is_not_written_to(unstarted):
    desk = Desk(unstarted).start()
    world, proposal = desk.world, desk.propose()
    world.write({SUPPORT: "title: Half done\n"})
    assert "uncommitted changes" in desk.accept(proposal)["message"]
    assert (world.read(SUPPORT), desk.show(proposal)["status"]) == ("title: Half done\n", "open")

    world.git("checkout", "--quiet", "-b", "elsewhere")
    assert desk.accept(proposal)["active"]
    assert world.git("status", "--porcelain") == f"M {SUPPORT}"


def test_a_pinned_commit_outlives_its_branch_a_gc_and_the_mirror(unstarted):
    desk = Desk(unstarted).start_bare()
    world, mirror = desk.world, desk.world.state / "mirror.git"
    first, second = desk.propose(), desk.propose(agent="billing", config=REVOKED)
    world.git("branch", "-D", first["branch"], second["branch"], folder=desk.bare)
    for folder in (desk.bare, mirror):
        world.git("gc", "--quiet", "--prune=now", folder=folder)
    assert desk.accept(first)["active"]

    world.stop()
    mirror.rename(world.folder / "lost.git")
    world.start()
    assert desk.accept(second)["active"]
    assert world.git("rev-parse", "main^2", folder=desk.bare) == second["commit"]


def test_it_works_on_a_shallow_clone_and_asks_again_after_a_rewrite(unstarted):
    desk, world = Desk(unstarted), unstarted
    world.commit(message="First")
    world.commit(message="Second")
    shallow = world.folder / "shallow"
    world.git("clone", "--quiet", "--depth=1", f"file://{world.repo}", str(shallow))
    world.repo = shallow
    world.source = str(shallow)
    desk.start()
    assert desk.accept(desk.propose())["active"]

    proposal = desk.propose(agent="billing", config=REVOKED)
    world.git("commit", "--quiet", "--amend", "-m", "Rewritten")
    assert "held" in desk.accept(proposal)["message"]
    head = world.git("rev-parse", "HEAD")
    world.sync(adopt=head)
    assert "no longer in the branch's history" in desk.accept(proposal)["message"]
    assert desk.accept(proposal, against=head)["active"]
