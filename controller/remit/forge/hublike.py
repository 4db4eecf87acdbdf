"""What Gitea and GitHub have in common: Gitea's API is modelled on GitHub's."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import ClassVar

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from remit.forge.api import Api
from remit.forge.interface import STATUS_NAME, Forge, segment
from remit.forge.values import PullRequest, State


class _End(BaseModel):
    # Once a branch is deleted, Gitea names the pull request's own ref here.
    ref: str
    label: str | None = None
    sha: str
    repository: int | None = Field(None, validation_alias=AliasPath("repo", "id"))


class Pull(BaseModel):
    number: int
    html_url: str
    state: str
    head: _End
    base: _End
    merged_at: str | None = None
    merge_commit_sha: str | None = None
    merged_by: str | None = Field(None, validation_alias=AliasPath("merged_by", "login"))

    def value(self) -> PullRequest:
        state: State = "merged" if self.merged_at else "open" if self.state == "open" else "closed"
        branch = self.head.label if self.head.label and self.head.ref.startswith("refs/pull/") else self.head.ref
        pull = PullRequest(self.number, self.html_url, state, branch, self.base.ref, self.head.sha)
        # Before the merge, GitHub's `merge_commit_sha` is a trial merge that is on no branch.
        return replace(pull, merge_commit=self.merge_commit_sha, merged_by=self.merged_by) if self.merged_at else pull


class _Status(BaseModel):
    context: str
    state: str = Field(validation_alias=AliasChoices("state", "status"))
    description: str | None = None


class _Statuses(BaseModel):
    statuses: list[_Status] | None


class Comment(BaseModel):
    body: str = ""


class Branch(BaseModel):
    protected: bool


class HubLike(Forge):
    HEADERS: ClassVar[Mapping[str, str]]
    FULL_PAGE: ClassVar[Mapping[str, int]]

    def __init__(self, root: str, repository: str, token: str) -> None:
        self._repository = repository
        self._api = Api(root + repository, token, self.HEADERS)

    def pull(self, number: int) -> PullRequest:
        pull = self._api.get(f"/pulls/{number}").one(Pull).value()
        return replace(pull, closed_by=self._closed_by(number)) if pull.state == "closed" else pull

    def open_pulls(self) -> list[PullRequest]:
        return self._list(state="open")

    def is_protected(self, branch: str) -> bool:
        return self._api.get(f"/branches/{segment(branch, safe='/')}").one(Branch).protected

    def disconnect(self) -> None:
        self._api.close()

    @abstractmethod
    def _closed_by(self, number: int) -> str | None: ...

    def _list(self, **query: str) -> list[PullRequest]:
        pulls = self._api.pages("/pulls", Pull, **query, **self.FULL_PAGE)
        # One that is opened meanwhile pushes another onto the next page as well.
        return list({p.number: p.value() for p in pulls if p.head.repository == p.base.repository}.values())

    def _create(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        wanted = {"head": branch, "base": base, "title": title, "body": body}
        return self._api.send("POST", "/pulls", wanted).one(Pull).value()

    def _set_body(self, number: int, body: str) -> None:
        self._api.send("PATCH", f"/pulls/{number}", {"body": body}).check()

    def _status(self, commit: str) -> tuple[bool, str] | None:
        for status in self._api.get(f"/commits/{commit}/status", **self.FULL_PAGE).one(_Statuses).statuses or ():
            if status.context == STATUS_NAME and status.state in ("success", "failure"):
                return status.state == "success", status.description or ""
        return None

    def _post_status(self, commit: str, ok: bool, description: str) -> None:
        status = {"context": STATUS_NAME, "state": "success" if ok else "failure", "description": description}
        self._api.send("POST", f"/statuses/{commit}", status).check()

    def _comments(self, number: int) -> Iterable[str]:
        return (comment.body for comment in self._api.pages(f"/issues/{number}/comments", Comment, **self.FULL_PAGE))

    def _comment(self, number: int, text: str) -> None:
        self._api.send("POST", f"/issues/{number}/comments", {"body": text}).check()

    def _close(self, number: int) -> None:
        self._api.send("PATCH", f"/pulls/{number}", {"state": "closed"}).check()
