"""Merges made with plain git."""

import pytest

from tests.support.proposing import BACKDOOR, BILLING, REVOKED, ROLE, SUPPORT, Desk

STYLES = ("merge", "squash", "rebase", "backwards")


@pytest.fixture
def desk(unstarted):
    return Desk(unstarted).start_bare()


def merge(desk, proposal, style):
    """No message that it writes names the proposal."""
    desk.pull()
    git = desk.world.git
    tip = git("rev-parse", f"origin/{proposal['branch']}")
    if style == "merge":
        git("merge", "-m", "Take it", tip)
    elif style == "squash":
        git("merge", "--squash", tip)
        git("commit", "-m", "Take it")
    elif style == "rebase":
        git("cherry-pick", f"main..{tip}")
    else:
        main = git("rev-parse", "main")
        git("reset", "--hard", tip)
        git("merge", "-m", "Catch up", main)
    desk.push()


def test_a_clean_merge_of_any_style_activates_and_closes_the_proposal(desk):
    for style in (*STYLES, "fast-forward"):
        proposal = desk.propose("title: ", f"title: {style} ")
        if style != "fast-forward":
            desk.commit({"NOTES.md": style})
        merge(desk, proposal, "merge" if style == "fast-forward" else style)
        head = desk.commit({"LATER.md": style})

        assert desk.world.sync()["active"] == head, style
        assert desk.running(SUPPORT) == proposal["config"]
        assert desk.decisions(proposal) == [("git:unknown" if style == "fast-forward" else "git:Ada", "accepted")]
        assert desk.world.inbox() == []


@pytest.mark.parametrize("style", STYLES)
def test_a_blend_or_an_added_commit_is_held_until_the_files_are_restored(desk, style):
    world, blended = desk.world, desk.propose()
    tuesday = world.read(SUPPORT).replace("600", "60")
    desk.apply({SUPPORT: tuesday})
    merge(desk, blended, style)
    desk.assert_held(SUPPORT)
    assert "held" in desk.accept(blended)["message"]
    restored = desk.commit({SUPPORT: tuesday}, f"Put back what {blended['branch']} overwrote")
    assert world.sync()["active"] == restored
    assert desk.show(blended)["status"] == "open"

    moved = desk.propose("title: ", "title: Moved ")
    desk.add_to_branch(moved, BACKDOOR)
    merge(desk, moved, style)
    desk.assert_held("agents/backdoor.yaml")
    desk.apply(dict.fromkeys(BACKDOOR))


@pytest.mark.parametrize("style", STYLES[:3])
def test_a_replaced_branch_a_rejected_proposal_and_a_grown_role_are_held(desk, style):
    world, original = desk.world, desk.world.read(SUPPORT)
    replaced = desk.propose("title: ", "title: Replaced ")
    desk.add_to_branch(replaced, BACKDOOR, replace=True)
    merge(desk, replaced, style)
    desk.assert_held("agents/backdoor.yaml")
    desk.apply(dict.fromkeys(BACKDOOR))

    rejected = desk.propose()
    desk.reject(rejected)
    merge(desk, rejected, style)
    desk.assert_held("which ada rejected")
    desk.apply({SUPPORT: original})

    grown = desk.propose("allow:", "roles: [ticket-reader]\nallow:", agent="billing")
    desk.apply({ROLE: world.read(ROLE) + "  - helpdesk.close_ticket\n"})
    merge(desk, grown, style)
    desk.assert_held("which is stale")
    assert world.restart().sync()["held"]
    head = world.git("rev-parse", "HEAD")
    assert world.sync(adopt=head)["active"] == head
    assert "adopted" in desk.show(grown)["reason"]
    desk.apply({"NOTES.md": "Life goes on."})


def test_one_merge_may_bring_several_proposals_and_nothing_else(desk):
    def merge_two(word, extra):
        both = desk.propose("title: ", f"title: {word} "), desk.propose("owner", f"# {word}\nowner", agent="billing")
        desk.commit({"NOTES.md": word})
        desk.world.git("merge", "--no-commit", *(each["commit"] for each in both))
        desk.world.commit(extra)
        desk.push()
        return both

    clean = merge_two("Clean", {})
    assert not desk.world.sync()["held"]
    assert [desk.show(each)["status"] for each in clean] == ["accepted", "accepted"]
    merge_two("Loaded", BACKDOOR)
    desk.assert_held("agents/backdoor.yaml")


def test_a_title_cannot_make_a_merge_pass_for_a_revert(desk):
    proposal = desk.propose(title='Revert "Be brief"')
    desk.reject(proposal)
    desk.pull()
    desk.world.write({SUPPORT: proposal["config"] + b"# Edited on the way.\n"})
    desk.world.git("commit", "--all", "--reuse-message", proposal["commit"])
    desk.push()
    desk.assert_held("which ada rejected")


def test_what_only_resembles_a_proposal_is_not_held(desk):
    revocation = desk.propose(agent="billing", config=REVOKED)
    desk.reject(revocation)
    desk.apply({BILLING: REVOKED})

    first = desk.propose()
    desk.reject(first)
    second = desk.propose(title=f"As {first['branch']}")
    desk.commit({"NOTES.md": f"See {first['branch']}."}, f"Write up {first['branch']}")
    merge(desk, second, "squash")
    assert not desk.world.sync()["held"]
    assert [desk.show(each)["status"] for each in (first, second)] == ["rejected", "accepted"]


def test_a_blend_that_came_in_through_somebodys_pull_is_held(desk):
    git, proposal = desk.world.git, desk.propose()
    tuesday = desk.apply({SUPPORT: desk.world.read(SUPPORT).replace("600", "60")})
    merge(desk, proposal, "squash")
    git("reset", "--hard", tuesday)
    desk.world.commit({"LOCAL.md": "Written meanwhile."})
    git("pull", "--no-rebase", "--no-edit", "origin", "main")
    desk.push()
    desk.assert_held(SUPPORT)

    head = desk.commit({SUPPORT: proposal["config"]})
    assert desk.world.sync()["active"] == head


def test_an_odd_commit_on_a_proposals_branch_does_not_stop_a_revocation(desk):
    git, proposal = desk.world.git, desk.propose()
    git("config", "i18n.commitEncoding", "no-such-encoding")
    desk.add_to_branch(proposal, {"caf\udce9.txt": "Not UTF-8.", "agents/support.yaml.d/x": "A folder."})
    git("config", "--unset", "i18n.commitEncoding")
    desk.apply({BILLING: REVOKED})

    merge(desk, proposal, "merge")
    desk.assert_held("with other contents")
