"""GitHub and GitHub Enterprise, REST API version 2022-11-28."""

import re
from collections.abc import Iterable, Mapping
from typing import ClassVar

from pydantic import AliasPath, BaseModel, Field

from remit.forge.hublike import HubLike
from remit.forge.interface import MergeRefusal, StillChecking
from remit.forge.values import HeadMoved, NotAllowedYet, PullRequest

# Best first. The later ones are for repositories that forbid merge commits.
_MERGE_METHODS = ("merge", "squash", "rebase")
_METHOD_FORBIDDEN = re.compile("(commits|merges) are not allowed|must not contain merge commits", re.IGNORECASE)


class _Event(BaseModel):
    event: str
    login: str | None = Field(None, validation_alias=AliasPath("actor", "login"))


class GitHub(HubLike):
    HEADERS: ClassVar[Mapping[str, str]] = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    FULL_PAGE: ClassVar[Mapping[str, int]] = {"per_page": 100}

    def _closed_by(self, number: int) -> str | None:
        events = list(self._api.pages(f"/issues/{number}/events", _Event, **self.FULL_PAGE))
        return next((event.login for event in reversed(events) if event.event == "closed"), None)

    def _find(self, branch: str, base: str) -> Iterable[PullRequest]:
        owner = self._repository.split("/")[-2]
        # The filter is checked again, so that a pull request of another branch can never be taken for this one.
        return [pull for pull in self._list(state="all", head=f"{owner}:{branch}", base=base) if pull.branch == branch]

    def _merge(self, number: int, head: str, subject: str, rest: str) -> MergeRefusal | None:
        message = {"commit_title": subject, "commit_message": rest} if subject else {}
        for method in _MERGE_METHODS:
            answer = self._api.send("PUT", f"/pulls/{number}/merge", {"sha": head, "merge_method": method, **message})
            if not _METHOD_FORBIDDEN.search(answer.reason):
                break
        if answer.status == 409:
            return HeadMoved()
        if answer.status not in (403, 405, 422):
            answer.check()
            return None
        if "Base branch was modified" in answer.reason or "already in progress" in answer.reason:
            return StillChecking(answer.reason)
        return NotAllowedYet(answer.reason)
