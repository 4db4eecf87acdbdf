"""Every action and event of the gitea plugin, against a real Gitea and through a real controller."""

import base64

import pytest

from tests.catalogue.bundled_plugins import operations, woken_by
from tests.support.programs import eventually

HOOKED = ["issues", "issue_comment", "pull_request", "pull_request_comment", "pull_request_review", "push", "create"]


class Project:
    """A repository in which the agent `coder` acts as the user `robot`."""

    def __init__(self, world, gitea):
        self.world, self.gitea, self.called = world, gitea, set()
        self.name = gitea.create_repo()
        self.as_person("POST", "contents/README.md", content="SGVsbG8K")
        hook = {"url": world.target.url, "content_type": "json"}
        self.as_person("POST", "hooks", type="gitea", active=True, events=HOOKED, config=hook)
        world.cli("plugin", "install", "gitea", check=0)
        world.deposit("gitea", "token", gitea.add_collaborator(self.name, "robot"), gitea.url)
        world.write({"systems/gitea.yaml": f"plugin: gitea\nurl: {gitea.url}\n"})
        world.write({"agents/coder.yaml": "title: Coder\nowner: ben\nallow: [gitea.*]\n"})
        world.start()

    def as_person(self, method, path, **body):
        return self.gitea.api.request(method, f"/repos/{self.name}/{path}", json=body or None).raise_for_status().json()

    def attempt(self, action, **params):
        self.called.add(action)
        if "owner" in operations("gitea")[action].properties:
            params |= dict(zip(("owner", "repo"), self.name.split("/"), strict=True))
        return self.world.call(f"gitea.{action}", params, who="coder")

    def call(self, action, **params):
        answer = self.attempt(action, **params)
        assert answer["status"] == "ok", answer
        return answer["result"]

    def events(self):
        return [event for request in self.world.target.requests for event in woken_by("gitea", request.json)]


@pytest.fixture
def project(unstarted, gitea):
    return Project(unstarted, gitea)


def test_every_action_works_and_only_peoples_doings_are_events(project):
    assert project.call("whoami")["login"] == "robot"
    assert project.name in [f"{found['owner']}/{found['repo']}" for found in project.call("list_repos", limit=50)]
    work_on_issues(project)
    work_on_code(project)
    work_on_pulls(project)
    assert project.called == operations("gitea").keys()

    # The person's last comment is delivered after all that the agent did.
    project.as_person("POST", "issues/1/comments", body="Thanks.")
    eventually(lambda: any(payload.get("comment") == "Thanks." for _, payload in project.events()), 30)
    assert sorted((name, payload["number"], payload["sender"]) for name, payload in project.events()) == [
        ("comment_added", 1, "adm"),
        ("comment_added", 3, "adm"),
        ("issue_opened", 2, "adm"),
        ("pull_opened", 4, "adm"),
        ("pull_reviewed", 3, "adm"),
    ]


def work_on_issues(project):
    call = project.call
    project.as_person("POST", "labels", name="bug", color="#ff0000")
    assert call("create_issue", title="Crash on start")["number"] == 1
    project.as_person("POST", "issues", title="Another")
    call("update_issue", number=1, body="Café ☕", assignees=["robot"])
    assert call("add_labels", number=1, labels=["bug"]) == ["bug"]
    issue = call("get_issue", number=1)
    assert [issue[key] for key in ("title", "body", "assignees")] == ["Crash on start", "Café ☕", ["robot"]]
    assert call("get_issue", number=2)["assignees"] == []
    for narrowed in ({"labels": ["bug"]}, {"assignee": "robot"}, {"limit": 1, "page": 2}):
        assert [(found["number"], found["author"]) for found in call("list_issues", **narrowed)] == [(1, "robot")]
    eventually(lambda: [found["number"] for found in call("list_issues", query="Crash")] == [1], 30)

    call("add_comment", number=1, body="Closes #1")
    [comment] = call("list_comments", number=1, since="2020-01-01T00:00:00Z")
    assert (comment["author"], comment["body"]) == ("robot", "Closes #1\n\n<!-- remit -->")
    assert project.attempt("update_issue", number=1, state="closed")["status"] == "invalid"
    assert call("close_issue", number=2)["state"] == "closed"
    assert [found["number"] for found in call("list_issues")] == [1]


def work_on_code(project):
    call, change = project.call, {"branch": "agent/fix", "path": "src/a b.txt", "message": "Closes #1"}
    project.as_person("POST", "contents/latin.txt", content=base64.b64encode(b"caf\xe9").decode())
    assert "text" not in call("read_file", path="latin.txt")
    call("create_branch", branch="agent/fix")
    call("write_file", **change, text="")
    empty = call("read_file", path="src/a b.txt", ref="agent/fix")
    assert empty["text"] == ""
    assert project.attempt("write_file", **change, text="blind")["status"] == "failed"
    call("write_file", **change, text="Café ☕\n", sha=empty["sha"])
    assert call("read_file", path="src/a b.txt", ref="agent/fix")["text"] == "Café ☕\n"
    assert call("read_file", path="src", ref="agent/fix") == [{"path": "src/a b.txt", "size": 10, "type": "file"}]
    assert call("list_files")["paths"] == ["README.md", "latin.txt"]
    assert call("list_files", ref="agent/fix", recursive=True)["paths"][2:] == ["src/", "src/a b.txt"]
    assert project.attempt("write_file", **change | {"branch": "main"}, text="x")["status"] == "invalid"
    assert call("get_issue", number=1)["state"] == "open"


def work_on_pulls(project):
    call = project.call
    assert call("create_pull", title="Fix", head="agent/fix", base="main")["number"] == 3
    assert [found["number"] for found in call("list_issues", kind="pulls")] == [3]
    sha = call("get_pull", number=3)["sha"]
    assert "+Café ☕" in call("get_pull_diff", number=3)
    assert call("get_checks", sha=sha)["checks"] == []
    project.as_person("POST", f"statuses/{sha}", context="tests", state="success")
    assert [(check["name"], check["state"]) for check in call("get_checks", sha=sha)["checks"]] == [
        ("tests", "success")
    ]

    remark = {"path": "src/a b.txt", "line": 1, "body": "Here."}
    review = call("review_pull", number=3, sha=sha, body="One remark.", comments=[remark])
    [stored] = project.as_person("GET", f"pulls/3/reviews/{review['id']}/comments")
    assert (stored["path"], stored["position"], stored["body"]) == tuple(remark.values())
    project.as_person("POST", "issues/3/comments", body="Why?")
    project.as_person("POST", "pulls/3/reviews", event="APPROVED")
    project.as_person("POST", "contents/other.txt", content="eA==", new_branch="other")
    project.as_person("POST", "pulls", title="Other", head="other", base="main")

    def merge(head):
        # Gitea answers 405 while it is still looking for conflicts.
        answer = project.attempt("merge_pull", number=3, sha=head)
        return answer.get("target_status") != 405 and answer

    assert eventually(lambda: merge("0" * 40), 30)["target_status"] == 409
    assert eventually(lambda: merge(sha), 30)["result"] == {"merged": True}
    assert call("get_pull", number=3)["merged"] is True
