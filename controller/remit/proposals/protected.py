"""Accepting where the branch takes pull requests only. No forge pins the base, so `merges` checks what it merged."""

import asyncio
import time
from typing import TYPE_CHECKING

import pygit2

from remit.errors import RemitError
from remit.git.commits import changed_paths
from remit.git.pushing import push
from remit.proposals import ledger
from remit.proposals.context import Context
from remit.proposals.ledger import Proposal
from remit.proposals.pulls import Pulls

if TYPE_CHECKING:
    from remit.forge import Forge, MergeResult, PullRequest

_ASK_SECONDS = 3
_NOTICE_PAUSES_SECONDS = (0.2, 0.4, 0.8, 1.5, 3)


async def branch_is_protected(context: Context) -> bool:
    """As far as the forge says at once. If it does not, the push finds out."""
    if not context.forge.configured:
        return False
    asking = context.forge.ask(lambda forge: forge.is_protected(context.mirror.branch))
    return bool(await context.briefly(asking, _ASK_SECONDS))


async def merge_in_forge(
    context: Context, pulls: Pulls, proposal: Proposal, decider: str, head: str, exact: str
) -> str:
    """`exact` is the merge as Remit would have pushed it. Returns what the forge still waits for, if anything."""
    from remit.forge import HeadMoved, Merged
    from remit.proposals.pull_text import AS_PROPOSED

    mirror = context.mirror
    await pulls.push_branch(proposal)
    pull = await pulls.pull_of(proposal)
    if pull.state != "open":
        raise RemitError(f"its pull request is {pull.state} ({pull.url}); reject it, and propose the change again")
    moved = RemitError(
        f"the branch {proposal.branch} has moved, and the forge can merge only its tip; put it back with "
        f"`git push --force origin {proposal.commit}:refs/heads/{proposal.branch}`"
    )
    tip = pull.head or proposal.commit
    if tip not in (proposal.commit, proposal.merge_commit):
        raise moved
    # A forge merges text. Where that would blend two versions of a file, it is given the finished merge instead.
    shared = proposal.base if tip == proposal.commit else proposal.compared_with
    blends = not changed_paths(mirror.open(), shared, head).isdisjoint(proposal.paths)
    offered = exact if blends else tip
    text = mirror.open()[exact].peel(pygit2.Commit).message
    intent = await context.store.write(
        lambda tx: ledger.intend(tx, proposal, decider, merge_commit="", compared_with=head)
    )
    try:
        if blends:
            await asyncio.to_thread(push, mirror, exact, proposal.branch, tip)
            tip = exact
        await context.forge.ask(lambda forge: forge.set_status(offered, True, AS_PROPOSED))
        result = await context.forge.ask(lambda forge: _merge(forge, pull, offered, mirror.branch, text))
    except RemitError as error:
        return str(error)
    finally:
        await context.store.write(lambda tx: ledger.await_merge(tx, intent, "" if tip == proposal.commit else tip))
    if isinstance(result, HeadMoved):
        raise moved
    return "" if isinstance(result, Merged) else f"{result.reason} ({pull.url})"


def _merge(forge: "Forge", pull: "PullRequest", head: str, base: str, text: str) -> "MergeResult":
    # A forge takes a moment to notice a push.
    for pause in _NOTICE_PAUSES_SECONDS:
        if pull.head == head or forge.pull(pull.number).head == head:
            break
        time.sleep(pause)
    return forge.merge(pull.number, head, base=base, message=text)
