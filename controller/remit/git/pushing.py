"""Writing to the config repository, be it a remote, a bare repository or a local checkout. Everything here blocks."""

import re
from pathlib import Path

from remit.errors import RemitError
from remit.git.mirror import Mirror
from remit.git.program import GitError, run_git

# A checked-out branch moves together with its working tree, or not at all.
_INTO_CHECKOUT = "--receive-pack=git -c receive.denyCurrentBranch=updateInstead receive-pack"
_PROTECTION = re.compile("protected (branch|ref)|branch is protected|repository rule violations", re.IGNORECASE)


class PushRefused(RemitError):
    """The repository answered, and did not take the commit."""


class BranchMoved(PushRefused):
    """The branch was not where the push expected it."""


class BranchProtected(PushRefused):
    """The branch takes pull requests only."""


def push(mirror: Mirror, commit: str, branch: str, expected: str) -> None:
    """Move the branch from `expected` (empty: it does not exist) to the commit. After a `GitError`, it may have moved.

    No commit deletes the branch. A push writes nothing to the mirror, so it does not make a fetch wait.
    """
    ref = f"refs/heads/{branch}"
    local = mirror.source.startswith("file://") or Path(mirror.source).exists()
    options = ["--porcelain", f"--force-with-lease={ref}:{expected}", *([_INTO_CHECKOUT] if local else [])]
    try:
        run_git(mirror.path, "push", *options, "--", mirror.source, f"{commit}:{ref}")
    except GitError as error:
        verdict = next((line.split("\t")[-1] for line in error.output.splitlines() if line.startswith("!")), "")
        if not verdict or "remote failure" in verdict:
            raise GitError(f"cannot push to {mirror.shown_source}: {error}") from None
        refusal = f"{mirror.shown_source} refused the push to {branch}"
        if "stale info" in verdict:
            raise BranchMoved(f"{refusal}, which has moved; try again") from None
        if "orking directory" in verdict or "working tree" in verdict:
            raise PushRefused(f"{refusal}: its working tree has uncommitted changes; commit or stash them") from None
        kind = BranchProtected if _PROTECTION.search(f"{verdict} {error}") else PushRefused
        raise kind(f"{refusal}: {verdict} {error}") from None


def remote_refs(mirror: Mirror, *patterns: str) -> dict[str, str]:
    listing = run_git(mirror.path, "ls-remote", "--", mirror.source, *patterns)
    return {ref: commit for commit, ref in (line.split("\t") for line in listing.splitlines())}
