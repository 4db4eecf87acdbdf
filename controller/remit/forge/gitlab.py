"""GitLab, REST API v4. Its merge requests are Remit's pull requests, numbered by `iid`."""

from collections.abc import Iterable
from dataclasses import replace

from pydantic import AliasPath, BaseModel, Field

from remit.forge.api import Api
from remit.forge.hublike import Branch, Comment
from remit.forge.interface import STATUS_NAME, Forge, MergeRefusal, StillChecking, segment
from remit.forge.values import ForgeUnavailable, HeadMoved, NotAllowedYet, PullRequest

_FULL_PAGE = 100
_PASSING_STATES = {"approvals_syncing", "checking", "preparing", "unchecked"}
_OBSTACLES = {
    "ci_must_pass": "a pipeline must succeed first",
    "ci_still_running": "a pipeline is still running",
    "conflict": "the branches conflict",
    "discussions_not_resolved": "a discussion is not resolved",
    "draft_status": "the merge request is a draft",
    "need_rebase": "the project wants the branch rebased first",
    "not_approved": "an approval is missing",
    "requested_changes": "a reviewer asked for changes",
}


class _MergeRequest(BaseModel):
    iid: int
    web_url: str
    state: str
    source_branch: str
    target_branch: str
    source_project_id: int | None
    target_project_id: int
    sha: str | None
    merge_commit_sha: str | None = None
    squash_commit_sha: str | None = None
    detailed_merge_status: str | None = None
    merge_user: str | None = Field(None, validation_alias=AliasPath("merge_user", "username"))
    closed_by: str | None = Field(None, validation_alias=AliasPath("closed_by", "username"))

    def value(self) -> PullRequest:
        # `locked`, the moment of merging, counts as open.
        pull = PullRequest(self.iid, self.web_url, "open", self.source_branch, self.target_branch, self.sha or "")
        if self.state == "merged":
            # A fast-forward has no merge commit.
            commit = self.merge_commit_sha or self.squash_commit_sha or self.sha
            return replace(pull, state="merged", merge_commit=commit, merged_by=self.merge_user)
        return replace(pull, state="closed", closed_by=self.closed_by) if self.state == "closed" else pull


class _Status(BaseModel):
    id: int
    status: str
    description: str | None = None


class GitLab(Forge):
    def __init__(self, root: str, repository: str, token: str) -> None:
        self._api = Api(root + repository, token, {"Accept": "application/json"})

    def pull(self, number: int) -> PullRequest:
        return self._read(number).value()

    def open_pulls(self) -> list[PullRequest]:
        return self._list(state="opened")

    def is_protected(self, branch: str) -> bool:
        return self._api.get(f"/repository/branches/{segment(branch)}").one(Branch).protected

    def disconnect(self) -> None:
        self._api.close()

    def _read(self, number: int) -> _MergeRequest:
        return self._api.get(f"/merge_requests/{number}").one(_MergeRequest)

    def _list(self, **query: str) -> list[PullRequest]:
        found = self._api.pages("/merge_requests", _MergeRequest, **query, per_page=_FULL_PAGE)
        return list({one.iid: one.value() for one in found if one.source_project_id == one.target_project_id}.values())

    def _find(self, branch: str, base: str) -> Iterable[PullRequest]:
        return self._list(state="all", source_branch=branch, target_branch=base)

    def _create(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        wanted = {"source_branch": branch, "target_branch": base, "title": title, "description": body}
        return self._api.send("POST", "/merge_requests", wanted).one(_MergeRequest).value()

    def _set_body(self, number: int, body: str) -> None:
        self._api.send("PUT", f"/merge_requests/{number}", {"description": body}).check()

    def _status(self, commit: str) -> tuple[bool, str] | None:
        statuses = self._api.pages(f"/repository/commits/{commit}/statuses", _Status, name=STATUS_NAME)
        latest = max(statuses, key=lambda status: status.id, default=None)
        if latest is None or latest.status not in ("success", "failed"):
            return None
        return latest.status == "success", latest.description or ""

    def _post_status(self, commit: str, ok: bool, description: str) -> None:
        status = {"name": STATUS_NAME, "state": "success" if ok else "failed", "description": description}
        answer = self._api.send("POST", f"/statuses/{commit}", status)
        if answer.status == 409:
            raise ForgeUnavailable(f"the forge is busy with this commit's status ({answer.reason}); try again later")
        answer.check()

    def _merge(self, number: int, head: str, subject: str, rest: str) -> MergeRefusal | None:
        # A project that requires squashing overrides `squash`.
        wanted: dict[str, object] = {"sha": head, "squash": False}
        if subject:
            wanted["merge_commit_message"] = wanted["squash_commit_message"] = f"{subject}\n\n{rest}".strip()
        answer = self._api.send("PUT", f"/merge_requests/{number}/merge", wanted)
        if answer.status == 409 and "SHA does not match" in answer.reason:
            return HeadMoved()
        # The token has just read the merge request, so 401 is about this merge alone.
        if answer.status in (401, 403):
            return NotAllowedYet("the token's user may not merge into this branch")
        if answer.status not in (405, 406, 409, 422):
            answer.check()
            return None
        # The refusal itself says no more than "Method Not Allowed".
        state = self._read(number).detailed_merge_status
        if state is None or state == "mergeable":  # The check may have ended in between.
            return StillChecking(answer.reason)
        if state in _PASSING_STATES:
            return StillChecking(f"the forge is still checking the merge request ({state})")
        return NotAllowedYet(_OBSTACLES.get(state, f"GitLab reports {state!r}"))

    def _comments(self, number: int) -> Iterable[str]:
        return (note.body for note in self._api.pages(f"/merge_requests/{number}/notes", Comment, per_page=_FULL_PAGE))

    def _comment(self, number: int, text: str) -> None:
        self._api.send("POST", f"/merge_requests/{number}/notes", {"body": text}).check()

    def _close(self, number: int) -> None:
        self._api.send("PUT", f"/merge_requests/{number}", {"state_event": "close"}).check()
