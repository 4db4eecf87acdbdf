"""The operations on a forge. Each is safe to repeat after a crash or a lost answer."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

from remit.errors import Invalid, RemitError
from remit.forge.inert import defuse, inert_title, one_line
from remit.forge.values import ForgeUnavailable, HeadMoved, Merged, MergeResult, NotAllowedYet, PullRequest

STATUS_NAME = "remit/proposal"
MERGE_PAUSES_SECONDS = (0.1, 0.2, 0.4, 0.8, 1.5, 2, 3)

# Within what all three forges take.
_TITLE_CHARACTERS = 250
_BODY_CHARACTERS = 65_000
_STATUS_CHARACTERS = 140


@dataclass(frozen=True, slots=True)
class StillChecking:
    """The forge has not yet worked out whether the pull request can be merged."""

    reason: str


MergeRefusal = HeadMoved | NotAllowedYet | StillChecking


class Forge(ABC):
    """One repository. Nothing written through it mentions anyone, closes an issue or runs a quick action."""

    def open_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        """The branch's pull request, opened if it never had one. One that a person merged or closed stays so."""
        if known := self._known(branch, base):
            return known
        try:
            return self._create(branch, base, inert_title(title, _TITLE_CHARACTERS) or branch, _fit_body(body))
        except ForgeUnavailable:
            raise
        except RemitError:
            if known := self._known(branch, base):  # Another controller was quicker.
                return known
            raise

    def update_body(self, number: int, body: str) -> None:
        self._set_body(number, _fit_body(body))

    @abstractmethod
    def pull(self, number: int) -> PullRequest: ...

    @abstractmethod
    def open_pulls(self) -> list[PullRequest]:
        """Those from forks are left out: anybody can give a branch there a proposal's name."""

    def set_status(self, commit: str, ok: bool, description: str) -> None:
        """Make `remit/proposal` green or red. Saying the same again adds nothing, since GitHub keeps only 1,000."""
        # GitHub refuses characters beyond the Basic Multilingual Plane here.
        description = re.sub("[\U00010000-\U0010ffff]", "\ufffd", one_line(description, _STATUS_CHARACTERS))
        if self._status(_full_hash(commit)) != (ok, description):
            self._post_status(commit, ok, description)

    def merge(self, number: int, head: str, *, base: str, message: str = "") -> MergeResult:
        """Merge into `base` only if the pull request's head is `head`. No forge pins the base's commit.

        `message` is for the merge commit. Below its first line it is sent as it is, so that trailers stay exact.
        """
        _full_hash(head)
        subject, _, rest = message.partition("\n")
        subject, rest = inert_title(subject, _TITLE_CHARACTERS), rest.strip()
        if outcome := _settled(self.pull(number), head, base):
            return outcome
        pauses = iter(MERGE_PAUSES_SECONDS)
        while True:
            refusal = self._merge(number, head, subject, rest)
            if isinstance(refusal, StillChecking) and (pause := next(pauses, None)) is not None:
                time.sleep(pause)
            elif outcome := _settled(self.pull(number), head, base):
                return outcome
            elif refusal is None:
                raise ForgeUnavailable(f"the forge is still merging pull request {number}; try again later")
            else:
                return NotAllowedYet(refusal.reason) if isinstance(refusal, StillChecking) else refusal

    def close_pull(self, number: int, comment: str) -> PullRequest:
        """Close it and say why, once. One that is merged is returned untouched."""
        pull = self.pull(number)
        if pull.state == "merged":
            return pull
        comment = _fit_body(comment).strip()
        if comment and comment not in map(str.strip, self._comments(number)):
            self._comment(number, comment)
        if pull.state == "open":
            self._close(number)
        return self.pull(number)

    @abstractmethod
    def is_protected(self, branch: str) -> bool: ...

    @abstractmethod
    def disconnect(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()

    def _known(self, branch: str, base: str) -> PullRequest | None:
        found = max(self._find(branch, base), key=lambda pull: (pull.state == "open", pull.number), default=None)
        return found if found is None or found.state == "open" else self.pull(found.number)

    @abstractmethod
    def _find(self, branch: str, base: str) -> Iterable[PullRequest]:
        """Pull requests between these branches of this repository, in any state."""

    @abstractmethod
    def _create(self, branch: str, base: str, title: str, body: str) -> PullRequest: ...

    @abstractmethod
    def _set_body(self, number: int, body: str) -> None: ...

    @abstractmethod
    def _status(self, commit: str) -> tuple[bool, str] | None:
        """The latest status under Remit's name, if it is a success or a failure, and its description."""

    @abstractmethod
    def _post_status(self, commit: str, ok: bool, description: str) -> None: ...

    @abstractmethod
    def _merge(self, number: int, head: str, subject: str, rest: str) -> MergeRefusal | None:
        """One attempt. None means that the forge took it."""

    @abstractmethod
    def _comments(self, number: int) -> Iterable[str]: ...

    @abstractmethod
    def _comment(self, number: int, text: str) -> None: ...

    @abstractmethod
    def _close(self, number: int) -> None: ...


def segment(name: str, *, safe: str = "") -> str:
    """A branch's name inside a path."""
    if {"", ".", ".."} & set(name.split("/")):
        raise Invalid(f"{name!r} is not the name of a branch")
    return quote(name, safe=safe)


def _settled(pull: PullRequest, head: str, base: str) -> MergeResult | None:
    """The outcome of a merge, where the pull request's state already decides it."""
    if pull.head and pull.head != head:
        return HeadMoved()
    if pull.base != base:
        return NotAllowedYet(f"the pull request now aims at {pull.base!r}; point it back at {base!r}")
    if pull.state == "closed":
        return NotAllowedYet("the pull request is closed; reopen it first")
    return Merged(pull.merge_commit, pull.merged_by) if pull.merge_commit else None


def _full_hash(commit: str) -> str:
    # A forge reads an empty pin as no pin.
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise Invalid(f"{commit[:80]!r} is not a commit's full hash")
    return commit


def _fit_body(markdown: str) -> str:
    markdown = defuse(markdown)
    if len(markdown) <= _BODY_CHARACTERS:
        return markdown
    # The note goes on top and whole lines are dropped, so that no code block or span is cut open.
    kept = markdown[:_BODY_CHARACTERS].rpartition("\n")[0]
    return f"**This is too long for the forge, and its end is missing. `remit proposal show` has it all.**\n\n{kept}"
