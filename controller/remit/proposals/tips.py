"""Where proposals' branches have been, as git alone tells it. Everything here blocks: call it from a thread."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence

from remit.git.mirror import Mirror
from remit.git.program import GitError
from remit.git.pushing import remote_refs
from remit.proposals.ledger import BRANCH_PREFIX, Proposal

_KEPT = "refs/remit/tips/"


def fetch_moved_tips(mirror: Mirror, proposals: Sequence[Proposal]) -> None:
    """Keep each tip that is not the pinned commit. A pull request's own ref outlives a branch that was deleted."""
    with contextlib.suppress(GitError):  # What is known has to do: this must never hold up a revocation.
        listed = remote_refs(mirror, f"refs/heads/{BRANCH_PREFIX}*", "refs/pull/*/head", "refs/merge-requests/*/head")
        kept, wanted = moved_tips(mirror), {}
        for proposal in proposals:
            pulls = [f"refs/{kind}/{proposal.pull}/head" for kind in ("pull", "merge-requests")]
            for ref in (f"refs/heads/{proposal.branch}", *pulls):
                if (tip := listed.get(ref, proposal.commit)) not in (proposal.commit, *kept[proposal.id]):
                    wanted[f"{_KEPT}{proposal.id}/{tip}"] = ref
        if wanted:
            refspecs = (f"+{ref}:{kept_as}" for kept_as, ref in wanted.items())
            mirror.git("fetch", "-q", "--no-tags", "--", mirror.source, *refspecs)


def moved_tips(mirror: Mirror) -> defaultdict[str, list[str]]:
    """By proposal, every tip that was ever fetched."""
    references, tips = mirror.open().references, defaultdict(list)
    for name in references:
        if name.startswith(_KEPT):
            tips[name.removeprefix(_KEPT).partition("/")[0]].append(str(references[name].target))
    return tips


def has_moved(mirror: Mirror, proposal: Proposal) -> bool:
    ref = f"refs/heads/{proposal.branch}"
    return remote_refs(mirror, ref).get(ref, proposal.commit) not in (proposal.commit, proposal.merge_commit)
