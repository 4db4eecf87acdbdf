"""Proposals as pull requests, on a real Gitea."""

import socket

import pytest

from remit.forge import STATUS_NAME
from tests.support.programs import eventually
from tests.support.proposing import BACKDOOR, BILLING, REVOKED, ROLE, SUPPORT, Desk


def name_forge(world, url, repo, token):
    world.write({"remit.yaml": world.read("remit.yaml") + f"forge: {{kind: gitea, url: '{url}', repo: {repo}}}\n"})
    world.deposit("remit", "forge", token, url)


class ForgeDesk(Desk):
    """Remit is the user `remit-bot`. The person at the forge, and in the checkout, is Gitea's administrator."""

    def __init__(self, world, gitea):
        super().__init__(world)
        self.gitea, self.name = gitea, gitea.create_repo()
        token = gitea.add_collaborator(self.name, "remit-bot")
        name_forge(world, gitea.url, self.name, token)
        world.commit(message="Start the config")
        self.origin, world.source = gitea.clone_url(self.name), gitea.clone_url(self.name, token)
        world.git("remote", "add", "origin", self.origin)
        self.push()
        world.start()

    def api(self, method, path, **body):
        return self.gitea.api.request(method, f"/repos/{self.name}{path}", json=body or None)

    def pull_request(self, proposal):
        if "pull" not in proposal:
            proposal["pull"] = eventually(lambda: self.show(proposal)["pull"])
        return self.api("GET", f"/pulls/{proposal['pull']}").json()

    def await_status(self, commit, state, words=""):
        def reached():
            self.world.sync()
            statuses = self.api("GET", f"/commits/{commit}/status").json()["statuses"] or []
            return any(
                (s["context"], s["status"]) == (STATUS_NAME, state) and words in s["description"] for s in statuses
            )

        eventually(reached)

    def press_merge(self, proposal, style, head=None, **more):
        eventually(lambda: self.pull_request(proposal)["head"]["sha"] == (head or proposal["commit"]))
        eventually(lambda: self.api("POST", f"/pulls/{proposal['pull']}/merge", Do=style, **more).is_success)

    def protect(self, **rules):
        only_admin = {"enable_push": True, "enable_push_whitelist": True, "push_whitelist_usernames": ["adm"]}
        checks = {"enable_status_check": True, "status_check_contexts": [STATUS_NAME]}
        self.api("POST", "/branch_protections", rule_name="main", **only_admin, **checks, **rules).raise_for_status()


@pytest.fixture
def desk(unstarted, gitea):
    return ForgeDesk(unstarted, gitea)


def test_the_pull_request_shows_the_plan_and_follows_the_proposal(desk):
    proposal = desk.propose(
        "allow:", "roles: [ticket-reader]\nallow:", agent="billing", rationale="Ask @adm. Closes #1"
    )
    body = desk.pull_request(proposal)["body"]
    assert "gains helpdesk.list_tickets" in body
    assert "Ask @" in body
    assert "@adm" not in body
    desk.await_status(proposal["commit"], "success")

    grown = desk.apply({ROLE: desk.world.read(ROLE) + "  - helpdesk.close_ticket\n"})
    desk.await_status(proposal["commit"], "failure", "Stale")
    eventually(lambda: "gains helpdesk.close_ticket" in desk.pull_request(proposal)["body"])
    desk.await_status(desk.add_to_branch(proposal, BACKDOOR), "failure", "Moved")

    assert desk.accept(proposal, against=grown)["active"]
    eventually(lambda: desk.pull_request(proposal)["state"] == "closed")
    assert (desk.running(BILLING), desk.running("agents/backdoor.yaml")) == (proposal["config"], None)
    assert desk.world.git("rev-parse", "main^2") == proposal["commit"]


def test_a_rejection_on_either_side_reaches_the_other(desk):
    here, there = desk.propose(), desk.propose(agent="billing", config=REVOKED)
    desk.pull_request(here)
    desk.reject(here, reason="Too kind.")
    eventually(lambda: desk.pull_request(here)["state"] == "closed")
    assert "Too kind." in desk.api("GET", f"/issues/{here['pull']}/comments").json()[0]["body"]

    desk.api("PATCH", f"/pulls/{desk.pull_request(there)['number']}", state="closed").raise_for_status()
    desk.world.sync()
    assert eventually(lambda: desk.decisions(there)) == [("forge:adm", "rejected")]
    assert desk.world.inbox() == []


def test_a_clean_merge_squash_or_rebase_activates_and_closes_it(desk):
    for style in ("merge", "squash", "rebase"):
        proposal = desk.propose("title: ", f"title: {style} ")
        desk.commit({"NOTES.md": style})
        desk.press_merge(proposal, style, delete_branch_after_merge=True)
        status = desk.world.sync()
        assert (status["active"], status["problems"]) == (status["head"], [])
        assert (desk.running(SUPPORT), desk.show(proposal)["status"]) == (proposal["config"], "accepted")
        assert eventually(lambda proposal=proposal: desk.decisions(proposal)) == [("forge:adm", "accepted")]


@pytest.mark.parametrize("style", ["merge", "squash", "rebase"])
def test_the_merge_button_activates_neither_an_added_commit_nor_a_blend(desk, style):
    moved, blended = desk.propose(agent="billing", config=REVOKED), desk.propose()
    original = desk.world.read(BILLING)
    desk.pull_request(moved)
    desk.apply({SUPPORT: desk.world.read(SUPPORT).replace("600", "60")})
    added = desk.add_to_branch(moved, BACKDOOR)
    desk.press_merge(moved, style, added, MergeTitleField="Tidy", MergeMessageField=".", delete_branch_after_merge=True)
    desk.assert_held("agents/backdoor.yaml")
    desk.apply(dict.fromkeys(BACKDOOR) | {BILLING: original})

    desk.press_merge(blended, style)
    desk.assert_held(SUPPORT)


def test_a_protected_branch_is_merged_through_the_forge_and_never_blended(desk):
    desk.protect()
    clean, stale = desk.propose(agent="billing", config=REVOKED), desk.propose()
    tuesday = desk.apply({SUPPORT: desk.world.read(SUPPORT).replace("600", "60")})
    assert desk.accept(stale)["status"] == "stale"
    assert desk.accept(stale, against=tuesday)["active"]
    assert desk.accept(clean)["active"]
    assert (desk.running(SUPPORT), desk.running(BILLING)) == (stale["config"], REVOKED.encode())
    assert desk.world.git("rev-parse", "main^2") == clean["commit"]
    assert desk.pull_request(clean)["merged"]
    assert desk.decisions(clean)[-1] == ("ada", "accepted")

    moved = desk.propose("title: ", "title: Moved ")
    added = desk.add_to_branch(moved, BACKDOOR)
    eventually(lambda: desk.pull_request(moved)["head"]["sha"] == added)
    assert "has moved" in desk.accept(moved)["message"]
    assert desk.show(moved)["status"] == "open"


def test_it_awaits_the_reviews_that_the_forge_requires(desk):
    desk.protect(required_approvals=1)
    world, wanted = desk.world, {"agent": "billing", "config": REVOKED}
    world.approve(world.call("remit.set_config", wanted, who="lead")["approval"])
    proposal = world.call("remit.set_config", wanted, who="lead")["result"]
    assert proposal["active"] is False

    said = world.cli("proposal", "accept", proposal["proposal"], "--commit", proposal["commit"], check=3).stdout
    assert "awaiting merge" in said
    assert desk.running(BILLING) != REVOKED.encode()
    desk.api("POST", f"/pulls/{desk.pull_request(proposal)['number']}/reviews", event="APPROVED").raise_for_status()
    desk.press_merge(proposal, "squash")
    world.sync()
    assert (desk.running(BILLING), desk.show(proposal)["decided_by"]) == (REVOKED.encode(), "ada")
    eventually(lambda: any(entry["actor"] == "forge:adm" for entry in world.record()))


def test_a_forge_that_never_answers_delays_neither_sync_nor_a_revocation(unstarted):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        name_forge(unstarted, f"http://127.0.0.1:{silent.getsockname()[1]}", "acme/agents", "a-token")
        desk = Desk(unstarted).start_bare()
        proposal = desk.propose()
        silent.settimeout(30)
        with silent.accept()[0] as waiting:
            desk.apply({BILLING: REVOKED})
            assert unstarted.call("helpdesk.refund", {"id": 1, "amount": 5}, who="billing")["status"] == "denied"
            # Remit has not given up on its request, so the sync cannot have waited for it.
            waiting.settimeout(0.1)
            with pytest.raises(TimeoutError):
                while waiting.recv(65536):
                    pass
    eventually(lambda: any("pull requests" in item["title"] for item in unstarted.inbox()))
    assert desk.accept(proposal)["active"]
