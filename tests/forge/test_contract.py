"""One contract, held against the real Gitea and against fakes of GitHub and GitLab."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from remit.errors import Forbidden, Invalid, NotFound, RemitError
from remit.forge import ForgeUnavailable, HeadMoved, Merged, NotAllowedYet, PullRequest, inert, interface, open_forge
from remit.forge.gitea import Gitea
from tests.support.programs import eventually

BRANCH = "proposals/p1"


def only(*kinds):
    return pytest.mark.parametrize("site", kinds, indirect=True)


@pytest.fixture
def pull(site, forge):
    site.push(BRANCH, "agent")
    return forge.open_pull(BRANCH, "main", "Let support refund", "Because.")


def open_again(forge):
    return forge.open_pull(BRANCH, "main", "Another title", "Another body.")


def merge(forge, pull, **keywords):
    return forge.merge(pull.number, pull.head, base="main", **keywords)


def test_a_pull_request_is_opened_once_and_its_body_can_be_updated(site, forge, pull):
    assert pull == PullRequest(1, pull.url, "open", BRANCH, "main", site.tip(BRANCH))
    assert pull.url.startswith(f"{site.url}/{site.repo}/")
    assert open_again(forge) == forge.pull(1) == pull
    assert site.shown(1) == ("Let support refund", "Because.")
    forge.update_body(1, "Größer 📈")
    assert site.shown(1) == ("Let support refund", "Größer 📈")


def test_a_pull_request_opened_by_another_controller_meanwhile_is_taken_over(site, forge, monkeypatch):
    site.push(BRANCH)
    create = forge._create
    monkeypatch.setattr(forge, "_create", lambda *wanted: create(*wanted) and create(*wanted))
    assert [open_again(forge)] == forge.open_pulls()


def test_a_close_in_the_forge_names_the_person_and_is_not_undone(site, forge, pull):
    site.close_as("ben", pull.number)
    closed = open_again(forge)
    assert (closed.number, closed.state, closed.closed_by, closed.merge_commit) == (1, "closed", "ben", None)
    assert merge(forge, pull) == NotAllowedYet("the pull request is closed; reopen it first")
    assert forge.open_pulls() == []


@pytest.mark.parametrize("squash", [False, True])
def test_a_merge_in_the_forge_names_the_person_and_outlives_the_branch(site, forge, pull, squash):
    site.merge_as("ben", pull.number, squash)
    merged = PullRequest(1, pull.url, "merged", BRANCH, "main", pull.head, site.tip("main"), "ben")
    site.push(BRANCH)
    assert forge.pull(1) == merged
    site.delete_branch(BRANCH)
    assert forge.pull(1) == open_again(forge) == forge.close_pull(1, "Too late.") == merged
    assert merge(forge, pull) == Merged(site.tip("main"), "ben")
    assert site.comments(1) == []


def test_open_pull_requests_are_listed_across_pages(site, forge, monkeypatch):
    monkeypatch.setattr(Gitea, "FULL_PAGE", {"limit": 2})
    heads = {f"proposals/{number}": site.push(f"proposals/{number}") for number in range(4)}
    for branch in heads:
        forge.open_pull(branch, "main", "Title", "")
    site.close_as("ben", 1)
    del heads["proposals/0"]
    assert {pull.branch: pull.head for pull in forge.open_pulls()} == heads


def test_a_forks_branch_of_the_same_name_is_not_the_proposal(site, forge):
    head = site.push(BRANCH)
    site.open_from_fork(BRANCH)
    pull = open_again(forge)
    assert (pull.number, pull.head) == (2, head)
    assert forge.open_pulls() == [pull]


def test_the_status_is_written_only_when_it_changes(site, forge, pull):
    for ok, description in [(True, "Fine"), (True, "Fine"), (False, "Stale\n" + "x" * 500)] * 2:
        forge.set_status(pull.head, ok, description)
    cut = "Stale " + "x" * 133 + "…"
    assert site.statuses(pull.head) == [("remit/proposal", True, "Fine"), ("remit/proposal", False, cut)] * 2


def test_the_pinned_head_is_merged_once_with_its_trailers(site, forge, pull):
    message = "Accept p1\n\nRemit-Proposal: p1\nRemit-Decider: ada"
    assert merge(forge, pull, message=message) == merge(forge, pull) == Merged(site.tip("main"), site.login)
    assert site.message(site.tip("main")).strip() == message


def test_a_commit_added_after_the_review_is_not_merged(site, forge, pull):
    before = site.tip("main")
    site.push(BRANCH)
    assert merge(forge, pull) == HeadMoved()
    assert (site.tip("main"), forge.pull(1).state) == (before, "open")


def test_the_forge_itself_holds_the_pin_when_a_push_races_the_merge(site, forge, pull, monkeypatch):
    before = site.tip("main")
    site.push(BRANCH)
    monkeypatch.setattr(forge, "pull", lambda number: pull)
    assert merge(forge, pull) == HeadMoved()
    assert site.tip("main") == before


def test_a_pull_request_pointed_at_another_branch_is_not_merged(site, forge, pull):
    other = site.push("other")
    site.retarget(1, "other")
    assert merge(forge, pull) == NotAllowedYet("the pull request now aims at 'other'; point it back at 'main'")
    assert site.tip("other") == other


def test_a_protected_branch_waits_with_the_forges_reason(site, forge, pull):
    assert not forge.is_protected("main")
    site.require_approval()
    assert forge.is_protected("main")
    assert not forge.is_protected(BRANCH)
    assert "approv" in merge(forge, pull).reason
    site.approve(1)
    assert merge(forge, pull) == Merged(site.tip("main"), site.login)


def test_a_repository_without_merge_commits_gets_a_squash(site, forge, pull):
    site.allow_only_squash()
    assert merge(forge, pull, message="Accept p1") == Merged(site.tip("main"), site.login)
    assert site.message(site.tip("main")).startswith("Accept p1")


def test_closing_twice_comments_once(site, forge, pull):
    for _ in range(2):
        closed = forge.close_pull(1, "Rejected by ada:\r\n" + inert("not for @ben"))
        assert (closed.state, closed.closed_by) == ("closed", site.login)
    [comment] = site.comments(1)
    assert comment.replace("\u2060", "") == "Rejected by ada:\n\n```\nnot for @ben\n```"


def test_a_title_and_body_beyond_the_forges_limits_are_cut(site, forge):
    site.push(BRANCH)
    forge.open_pull(BRANCH, "main", "@a " * 500, "line\n" * 50_000)
    title, body = site.shown(1)
    assert title.endswith("…")
    assert body.startswith("**This is too long")


def test_refusals_say_what_to_check(site, forge):
    with open_forge(site.kind, site.url, site.repo, "wrong-token") as other, pytest.raises(Forbidden) as refused:
        other.open_pulls()
    assert "remit secret set remit forge" in str(refused.value)
    assert "wrong-token" not in str(refused.value)
    with open_forge(site.kind, site.url, "acme/typo", site.token) as other, pytest.raises(NotFound, match="`forge` in"):
        open_again(other)
    with pytest.raises(NotFound):
        forge.pull(7)
    with pytest.raises(RemitError, match="refused POST"):
        forge.open_pull("never-pushed", "main", "Title", "")
    with pytest.raises(Invalid, match="full hash"):
        forge.merge(1, "", base="main")
    with pytest.raises(Invalid, match="not the name of a branch"):
        forge.is_protected("../hooks")


@only("github", "gitlab")
def test_a_write_whose_answer_is_lost_can_be_repeated(site, forge):
    def twice(method, operation):
        site.lose_answer_to = method
        with pytest.raises(ForgeUnavailable):
            operation()
        return operation()

    site.push(BRANCH)
    pull = twice("POST", lambda: open_again(forge))
    assert twice("PUT", lambda: merge(forge, pull)) == Merged(site.tip("main"), site.login)
    site.push("proposals/p2")
    assert forge.open_pull("proposals/p2", "main", "Title", "").number == 2
    assert twice("POST", lambda: forge.close_pull(2, "No.")).state == "closed"
    assert site.comments(2) == ["No."]


@only("github")
def test_github_is_asked_again_when_the_base_moved_under_the_merge(site, forge, pull):
    site.merge_refusals = [(405, {"message": "Base branch was modified. Review and try the merge again."})]
    assert merge(forge, pull) == Merged(site.tip("main"), site.login)


@only("gitlab")
def test_gitlab_is_asked_again_while_it_checks(site, forge, pull):
    site.checks_left = 2
    assert merge(forge, pull) == Merged(site.tip("main"), site.login)


@only("gitlab")
def test_gitlabs_401_on_a_merge_leaves_it_to_a_person(site, forge, pull):
    site.merge_refusals = [(401, {"message": "401 Unauthorized"})]
    assert merge(forge, pull) == NotAllowedYet("the token's user may not merge into this branch")


@only("gitea")
def test_a_conflict_on_gitea_ends_the_retries(site, forge, pull, monkeypatch):
    monkeypatch.setattr(interface, "MERGE_PAUSES_SECONDS", (0.05, 0.05))
    before = site.push("main", "agent")
    assert "conflict" in merge(forge, pull).reason
    assert site.tip("main") == before


@only("gitea")
def test_gitea_can_require_remits_status(site, forge, pull):
    rule = {"rule_name": "main", "enable_status_check": True, "status_check_contexts": ["remit/proposal"]}
    site.done("POST", "/branch_protections", rule)
    forge.set_status(pull.head, False, "Stale")
    assert "status checks" in merge(forge, pull).reason
    forge.set_status(pull.head, True, "As reviewed")
    assert merge(forge, pull) == Merged(site.tip("main"), site.login)


@only("gitea")
def test_two_merges_at_once_make_one_commit(site, forge, pull):
    def attempt():
        with suppress(ForgeUnavailable):  # Gitea may answer the loser with a 500.
            return merge(forge, pull)

    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(eventually, [attempt] * 2))
    assert results == [Merged(site.tip("main"), site.login)] * 2


@only("gitea")
def test_a_renamed_repository_is_followed(site, forge, pull):
    site.repo = site.done("PATCH", "", {"name": site.repo.split("/")[1] + "-renamed"})["full_name"]
    forge.update_body(1, "Still here.")
    assert site.shown(1)[1] == "Still here."


@only("gitea")
def test_who_closed_is_found_after_a_long_discussion(site, forge, pull):
    for number in range(55):
        site.done("POST", "/issues/1/comments", {"body": f"Remark {number}"})
    site.close_as("ben", 1)
    assert forge.pull(1).closed_by == "ben"


@only("gitea")
def test_an_agents_words_close_no_issue(site, forge):
    for title in ("Named by the agent", "Named by a person"):
        site.done("POST", "/issues", {"title": title})
    words = f"WIP: fixes #1, closes {site.repo}#1, resolves {site.url}/{site.repo}/issues/1"
    site.push(BRANCH)
    pull = forge.open_pull(BRANCH, "main", words, words + inert(words))
    # The person's words show that Gitea does act on a merge's message, and when it is done.
    assert isinstance(merge(forge, pull, message=f"{words}\n\nFixes #2"), Merged)
    eventually(lambda: site.done("GET", "/issues/2")["state"] == "closed")
    assert site.done("GET", "/issues/1")["state"] == "open"
    assert not site.done("GET", "/issues/1/timeline")
