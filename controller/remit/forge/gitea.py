"""Gitea and Forgejo, API v1."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import ClassVar

from pydantic import AliasPath, BaseModel, Field

from remit.forge.hublike import HubLike, Pull
from remit.forge.interface import MergeRefusal, StillChecking, segment
from remit.forge.values import HeadMoved, NotAllowedYet, PullRequest

# Best first. The later ones are for repositories that forbid merge commits.
_MERGE_STYLES = ("merge", "squash", "rebase-merge", "rebase", "fast-forward-only")


class _Event(BaseModel):
    type: str
    login: str | None = Field(None, validation_alias=AliasPath("user", "login"))


class _Ref(BaseModel):
    sha: str = Field(validation_alias=AliasPath("object", "sha"))


class Gitea(HubLike):
    HEADERS: ClassVar[Mapping[str, str]] = {"Accept": "application/json"}
    FULL_PAGE: ClassVar[Mapping[str, int]] = {"limit": 50}

    def pull(self, number: int) -> PullRequest:
        pull = super().pull(number)
        if pull.state != "merged":
            return pull
        # Gitea goes on reporting the branch's tip after the merge. The pull request's own ref stays at what was merged.
        answer = self._api.get(f"/git/refs/pull/{number}/head")
        refs = [] if answer.status == 404 else answer.many(_Ref)
        return replace(pull, head=refs[0].sha) if refs else pull

    def _closed_by(self, number: int) -> str | None:
        # Without a page, the whole timeline comes at once.
        events = self._api.get(f"/issues/{number}/timeline").many(_Event)
        return next((event.login for event in reversed(events) if event.type == "close"), None)

    def _find(self, branch: str, base: str) -> Iterable[PullRequest]:
        answer = self._api.get(f"/pulls/{segment(base)}/{segment(branch, safe='/')}")
        if answer.status == 404:
            return []
        first = answer.one(Pull).value()
        if first.state == "open":
            return [first]
        return [first, *(pull for pull in self.open_pulls() if (pull.branch, pull.base) == (branch, base))]

    def _merge(self, number: int, head: str, subject: str, rest: str) -> MergeRefusal | None:
        wanted = {"head_commit_id": head, "MergeTitleField": subject, "MergeMessageField": rest}
        for style in _MERGE_STYLES:
            answer = self._api.send("POST", f"/pulls/{number}/merge", {"Do": style, **wanted})
            if "allowed merge style" not in answer.reason:
                break
        if answer.status not in (403, 405, 409, 423):
            answer.check()
            return None
        if "head out of date" in answer.reason:
            return HeadMoved()
        if "try again later" in answer.reason or "merge push out of date" in answer.reason:
            # Gitea says the same of a conflict.
            return StillChecking(f"the pull request has conflicts, or the forge is still checking it ({answer.reason})")
        return NotAllowedYet(answer.reason)
