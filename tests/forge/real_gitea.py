"""What a person does in a repository of the real Gitea, with the same methods as the fakes."""

import base64
import itertools

from tests.support.programs import eventually


class RealGitea:
    kind = "gitea"
    login = "remit-bot"

    def __init__(self, gitea):
        self._gitea = gitea
        self._counter = itertools.count(1)
        self._branches = set()
        self.url = gitea.url
        self.repo = gitea.create_repo()
        gitea.add_collaborator(self.repo, self.login)
        self.token = gitea.create_token(self.login, "write:repository", "write:issue")
        self.push("main")

    def call(self, method, path, body=None, login=None, repo=None):
        headers = {"Authorization": f"token {self._gitea.add_collaborator(self.repo, login)}"} if login else {}
        return self._gitea.api.request(method, f"/repos/{repo or self.repo}{path}", json=body, headers=headers)

    def done(self, *arguments, **keywords):
        response = self.call(*arguments, **keywords)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def push(self, branch, file=None):
        number = next(self._counter)
        is_new = self._branches and branch not in self._branches
        self._branches.add(branch)
        change = {"content": base64.b64encode(b"%d\n" % number).decode(), "new_branch" if is_new else "branch": branch}
        return self.done("POST", f"/contents/{file or number}.txt", change)["commit"]["sha"]

    def tip(self, branch):
        return self.done("GET", f"/git/refs/heads/{branch}")[0]["object"]["sha"]

    def message(self, commit):
        return self.done("GET", f"/git/commits/{commit}")["commit"]["message"]

    def delete_branch(self, branch):
        self.done("DELETE", f"/branches/{branch}")

    def merge_as(self, login, number, squash=False):
        style = {"Do": "squash" if squash else "merge"}
        eventually(lambda: self.call("POST", f"/pulls/{number}/merge", style, login).is_success)

    def close_as(self, login, number):
        self.done("PATCH", f"/pulls/{number}", {"state": "closed"}, login)

    def retarget(self, number, base):
        self.done("PATCH", f"/pulls/{number}", {"base": base})

    def open_from_fork(self, branch):
        fork = self.done("POST", "/forks", {}, "eve")["full_name"]
        self.done("POST", "/contents/mine.txt", {"content": "", "branch": branch}, "eve", fork)
        self.done("POST", "/pulls", {"head": f"eve:{branch}", "base": "main", "title": "Mine"}, "eve")

    def require_approval(self):
        self.done("POST", "/branch_protections", {"rule_name": "main", "required_approvals": 1})

    def approve(self, number):
        self.done("POST", f"/pulls/{number}/reviews", {"event": "APPROVED"}, "ben")

    def allow_only_squash(self):
        self.done("PATCH", "", {"has_pull_requests": True, "allow_merge_commits": False, "allow_squash_merge": True})

    def shown(self, number):
        pull = self.done("GET", f"/pulls/{number}")
        return pull["title"], pull["body"]

    def comments(self, number):
        return [comment["body"] for comment in self.done("GET", f"/issues/{number}/comments")]

    def statuses(self, commit):
        statuses = sorted(self.done("GET", f"/statuses/{commit}"), key=lambda status: status["id"])
        return [(status["context"], status["status"] == "success", status["description"]) for status in statuses]
