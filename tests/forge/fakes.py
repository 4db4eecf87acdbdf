"""GitHub and GitLab as their API references describe them, as far as Remit uses them.

Public methods are what a person does in the forge. `RealGitea` has the same ones.
"""

import hashlib
import itertools
import re
import threading
from dataclasses import dataclass, field
from urllib.parse import unquote

from tests.forge.loopback import HANG_UP

PAGE = 2
REPOSITORY_ID, FORK_ID = 1, 2


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    title: str
    body: str
    head: str
    source: int = REPOSITORY_ID
    state: str = "open"
    decider: str | None = None
    merge_commit: str | None = None
    squashed: bool = False
    comments: list = field(default_factory=list)


class Fake:
    login = "remit-bot"
    token = "forge-token-for-tests"
    url = None

    def __init__(self):
        self._counter = itertools.count(1)
        self._lock = threading.Lock()
        self._branches = {"main": self._new_commit()}
        self._messages = {}
        self._statuses = {}
        self._needs_approval = False
        self._squash_only = False
        self.pulls = []
        self.lose_answer_to = None
        self.merge_refusals = []

    def push(self, branch, file=None):
        self._branches[branch] = commit = self._new_commit()
        for pull in self.pulls:
            if (pull.branch, pull.state) == (branch, "open"):
                pull.head = commit
        return commit

    def tip(self, branch):
        return self._branches[branch]

    def message(self, commit):
        return self._messages[commit]

    def delete_branch(self, branch):
        del self._branches[branch]

    def merge_as(self, login, number, squash=False):
        self._merge(self.pulls[number - 1], login, squash, "")

    def close_as(self, login, number):
        self.pulls[number - 1].state, self.pulls[number - 1].decider = "closed", login

    def retarget(self, number, base):
        self.pulls[number - 1].base = base

    def open_from_fork(self, branch):
        self.pulls.append(Pull(len(self.pulls) + 1, branch, "main", "Mine", "", self._new_commit(), FORK_ID))

    def require_approval(self):
        self._needs_approval = True

    def approve(self, number):
        self._needs_approval = False

    def allow_only_squash(self):
        self._squash_only = True

    def shown(self, number):
        return self.pulls[number - 1].title, self.pulls[number - 1].body

    def comments(self, number):
        return self.pulls[number - 1].comments

    def statuses(self, commit):
        return [(name, state == "success", description) for name, state, description in self._statuses.get(commit, [])]

    def answer(self, request):
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, {"message": "Bad credentials"}
        for route, handler in self.routes().items():
            method, pattern = route.split()
            if request.method == method and (match := re.fullmatch(self.prefix + pattern, request.path)):
                arguments = [unquote(part) for part in match.groups()]
                if r"(\d+)" in pattern:
                    if int(arguments[0]) > len(self.pulls):
                        break
                    arguments = [self.pulls[int(arguments[0]) - 1]]
                with self._lock:
                    answer = handler(request, *arguments)
                if method == self.lose_answer_to:
                    self.lose_answer_to = None
                    return HANG_UP
                return answer
        return 404, {"message": "Not Found"}

    def _new_commit(self):
        return hashlib.sha1(str(next(self._counter)).encode()).hexdigest()

    def _merge(self, pull, login, squash, message):
        pull.state, pull.decider, pull.squashed = "merged", login, squash
        pull.merge_commit = self.push(pull.base)
        self._messages[pull.merge_commit] = message

    def _is_open(self, branch):
        return any((p.branch, p.state, p.source) == (branch, "open", REPOSITORY_ID) for p in self.pulls)

    def _open(self, branch, base, title, body):
        self.pulls.append(Pull(len(self.pulls) + 1, branch, base, title, body, self._branches[branch]))
        return 201, self._show(self.pulls[-1])

    def _page(self, request, items):
        page = int(request.query.get("page", 1))
        link = {"Link": f'<{self.url}{request.path}?page={page + 1}>; rel="next"'} if len(items) > page * PAGE else {}
        return 200, items[(page - 1) * PAGE : page * PAGE], link

    def _read(self, request, pull):
        return 200, self._show(pull)

    def _branch(self, request, name):
        if name not in self._branches:
            return 404, {"message": "Branch not found"}
        return 200, {"name": name, "protected": name == "main" and self._needs_approval}

    def _list_comments(self, request, pull):
        return self._page(request, [{"body": text} for text in pull.comments])

    def _comment(self, request, pull):
        pull.comments.append(request.body["body"])
        return 201, request.body


class FakeGitHub(Fake):
    kind, repo, prefix = "github", "acme/agents", "/api/v3/repos/acme/agents"

    def routes(self):
        return {
            "GET /pulls": self._list,
            "POST /pulls": self._create,
            r"GET /pulls/(\d+)": self._read,
            r"PATCH /pulls/(\d+)": self._update,
            r"PUT /pulls/(\d+)/merge": self._accept,
            r"GET /issues/(\d+)/events": self._events,
            r"GET /issues/(\d+)/comments": self._list_comments,
            r"POST /issues/(\d+)/comments": self._comment,
            r"GET /commits/(\w+)/status": self._combined_status,
            r"POST /statuses/(\w+)": self._add_status,
            "GET /branches/(.+)": self._branch,
        }

    def _show(self, pull):
        merged = pull.state == "merged"
        return {
            "number": pull.number,
            "html_url": f"{self.url}/acme/agents/pull/{pull.number}",
            "state": "open" if pull.state == "open" else "closed",
            "head": {"ref": pull.branch, "label": f"acme:{pull.branch}", "sha": pull.head, "repo": {"id": pull.source}},
            "base": {"ref": pull.base, "sha": self._branches[pull.base], "repo": {"id": REPOSITORY_ID}},
            "merged_at": "2027-01-01T00:00:00Z" if merged else None,
            "merge_commit_sha": pull.merge_commit or "7" * 40,  # A trial merge.
            "merged_by": {"login": pull.decider} if merged else None,
        }

    def _list(self, request):
        query = request.query
        found = [
            {key: value for key, value in self._show(pull).items() if key != "merged_by"}
            for pull in reversed(self.pulls)
            if query.get("state", "open") in ("all", pull.state)
            and query.get("head") in (None, f"{'acme' if pull.source == REPOSITORY_ID else 'eve'}:{pull.branch}")
            and query.get("base") in (None, pull.base)
        ]
        return self._page(request, found)

    def _create(self, request):
        wanted = request.body
        if wanted["head"] not in self._branches:
            fault = {"resource": "PullRequest", "field": "head", "code": "invalid"}
        elif self._is_open(wanted["head"]):
            fault = {"code": "custom", "message": f"A pull request already exists for acme:{wanted['head']}."}
        elif len(wanted["body"]) > 65_536 or len(wanted["title"]) > 256:
            fault = {"code": "custom", "message": "too long"}
        else:
            return self._open(wanted["head"], wanted["base"], wanted["title"], wanted["body"])
        return 422, {"message": "Validation Failed", "errors": [fault]}

    def _update(self, request, pull):
        pull.body = request.body.get("body", pull.body)
        if request.body.get("state") == "closed":
            self.close_as(self.login, pull.number)
        return self._read(request, pull)

    def _accept(self, request, pull):
        wanted = request.body
        if self.merge_refusals:
            return self.merge_refusals.pop(0)
        if wanted.get("sha", pull.head) != pull.head:
            return 409, {"message": "Head branch was modified. Review and try the merge again."}
        if self._needs_approval:
            return 405, {"message": "At least 1 approving review is required by reviewers with write access."}
        if self._squash_only and wanted["merge_method"] == "merge":
            return 405, {"message": "Merge commits are not allowed on this repository."}
        message = f"{wanted.get('commit_title')}\n\n{wanted.get('commit_message')}"
        self._merge(pull, self.login, wanted["merge_method"] == "squash", message)
        return 200, {"sha": pull.merge_commit, "merged": True, "message": "Pull Request successfully merged"}

    def _events(self, request, pull):
        labelled = [{"event": "labeled", "actor": None}] * PAGE
        return self._page(request, [*labelled, {"event": "closed", "actor": {"login": pull.decider}}])

    def _combined_status(self, request, commit):
        latest = self._statuses.get(commit, [])[-1:]
        return 200, {"statuses": [dict(zip(("context", "state", "description"), s, strict=True)) for s in latest]}

    def _add_status(self, request, commit):
        status = request.body
        if status["state"] not in ("success", "failure") or len(status["description"]) > 140:
            return 422, {"message": "Validation Failed"}
        self._statuses.setdefault(commit, []).append((status["context"], status["state"], status["description"]))
        return 201, status


class FakeGitLab(Fake):
    kind, repo, prefix = "gitlab", "acme/ops/agents", "/api/v4/projects/acme%2Fops%2Fagents"
    checks_left = 0

    def routes(self):
        return {
            "GET /merge_requests": self._list,
            "POST /merge_requests": self._create,
            r"GET /merge_requests/(\d+)": self._read,
            r"PUT /merge_requests/(\d+)": self._update,
            r"PUT /merge_requests/(\d+)/merge": self._accept,
            r"GET /merge_requests/(\d+)/notes": self._list_comments,
            r"POST /merge_requests/(\d+)/notes": self._comment,
            r"GET /repository/commits/(\w+)/statuses": self._list_statuses,
            r"POST /statuses/(\w+)": self._add_status,
            "GET /repository/branches/([^/]+)": self._branch,
        }

    def _show(self, pull):
        obstacle = "checking" if self.checks_left else "not_approved" if self._needs_approval else "mergeable"
        return {
            "iid": pull.number,
            "id": pull.number + 9000,
            "web_url": f"{self.url}/{self.repo}/-/merge_requests/{pull.number}",
            "state": "opened" if pull.state == "open" else pull.state,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": pull.source,
            "target_project_id": REPOSITORY_ID,
            "sha": pull.head,
            "merge_commit_sha": None if pull.squashed else pull.merge_commit,
            "squash_commit_sha": pull.merge_commit if pull.squashed else None,
            "detailed_merge_status": obstacle if pull.state == "open" else "not_open",
            "merge_user": {"username": pull.decider} if pull.state == "merged" else None,
            "closed_by": {"username": pull.decider} if pull.state == "closed" else None,
        }

    def _list(self, request):
        filters = {key: value for key, value in request.query.items() if "page" not in key and value != "all"}
        shown = map(self._show, reversed(self.pulls))
        return self._page(request, [pull for pull in shown if filters.items() <= pull.items()])

    def _create(self, request):
        wanted = request.body
        if wanted["source_branch"] not in self._branches:
            return 400, {"message": {"source_branch": ["does not exist"]}}
        if self._is_open(wanted["source_branch"]):
            return 409, {"message": ["Another open merge request already exists for this source branch: !1"]}
        if len(wanted["title"]) > 255:
            return 400, {"message": {"title": ["is too long (maximum is 255 characters)"]}}
        return self._open(wanted["source_branch"], wanted["target_branch"], wanted["title"], wanted["description"])

    def _update(self, request, pull):
        pull.body = request.body.get("description", pull.body)
        if request.body.get("state_event") == "close":
            self.close_as(self.login, pull.number)
        return self._read(request, pull)

    def _accept(self, request, pull):
        if self.merge_refusals:
            return self.merge_refusals.pop(0)
        if self._show(pull)["detailed_merge_status"] != "mergeable":
            self.checks_left = max(0, self.checks_left - 1)
            return 405, {"message": "405 Method Not Allowed"}
        if request.body.get("sha", pull.head) != pull.head:
            return 409, {"message": f"SHA does not match HEAD of source branch: {pull.head}"}
        message = request.body.get("squash_commit_message" if self._squash_only else "merge_commit_message")
        self._merge(pull, self.login, self._squash_only, message)
        return self._read(request, pull)

    def _list_statuses(self, request, commit):
        numbered = enumerate(self._statuses.get(commit, []))
        return self._page(request, [{"id": n, "name": s[0], "status": s[1], "description": s[2]} for n, s in numbered])

    def _add_status(self, request, commit):
        status = request.body
        if status["state"] not in ("success", "failed"):
            return 400, {"error": "state does not have a valid value"}
        self._statuses.setdefault(commit, []).append((status["name"], status["state"], status["description"]))
        return 201, status
