"""What a forge reports, in the same terms for all of them."""

from dataclasses import dataclass
from typing import Literal

from remit.errors import Unavailable

State = Literal["open", "merged", "closed"]


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    url: str
    state: State
    branch: str
    base: str
    head: str
    """Empty while the forge has not worked it out yet."""
    merge_commit: str | None = None
    """Where the merge left the base branch, be it a merge commit, a squash or a rebase."""
    merged_by: str | None = None
    closed_by: str | None = None
    """Only for one that was closed without a merge."""


@dataclass(frozen=True, slots=True)
class Merged:
    commit: str
    by: str | None
    """Somebody else's login, if they were quicker than Remit."""


@dataclass(frozen=True, slots=True)
class HeadMoved:
    """The pull request's head is not the pinned commit, and Remit merged nothing."""


@dataclass(frozen=True, slots=True)
class NotAllowedYet:
    reason: str


MergeResult = Merged | HeadMoved | NotAllowedYet


class ForgeUnavailable(Unavailable):
    """An outage or a rate limit. The operation may have happened, and each one is safe to repeat."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
