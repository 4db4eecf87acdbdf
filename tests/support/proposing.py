"""A world in which the agent `lead` proposes changes, with its repository local, bare or on Gitea."""

import pygit2

SUPPORT = "agents/support.yaml"
BILLING = "agents/billing.yaml"
ROLE = "roles/ticket-reader.yaml"
AGENTS = {
    "agents/lead.yaml": "allow: [remit.propose, remit.create_agent, remit.set_config, remit.set_permission]\n",
    BILLING: "owner: ada\nallow: [helpdesk.get_ticket, helpdesk.refund]\n",
}
REVOKED = "owner: ada\nallow: [helpdesk.get_ticket]\n"
BACKDOOR = {"agents/backdoor.yaml": "owner: ada\nallow: [helpdesk.*]\n"}


class Desk:
    """`world.repo` is a person's checkout. Where Remit reads another repository, that one is its `origin`."""

    def __init__(self, world):
        self.world = world
        self.origin = None
        world.write(AGENTS)

    def start(self, origin=None):
        world = self.world
        world.commit(message="Start the config")
        if origin:
            self.origin = world.source = origin
            world.git("remote", "add", "origin", origin)
            self.push()
        world.start()
        return self

    def start_bare(self):
        self.bare = self.world.folder / "bare.git"
        self.world.git("init", "--quiet", "--bare", "--initial-branch=main", str(self.bare))
        return self.start(str(self.bare))

    def hook(self, name, script):
        file = self.bare / "hooks" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
        return file

    def pull(self):
        if self.origin:
            self.world.git("fetch", "--quiet", "origin")
            self.world.git("reset", "--quiet", "--hard", "origin/main")

    def push(self):
        if self.origin:
            self.world.git("push", "--quiet", "origin", "main")

    def commit(self, files, message="Change the config"):
        """On the branch's head, and pushed."""
        self.pull()
        commit = self.world.commit(files, message)
        self.push()
        return commit

    def apply(self, files):
        commit = self.commit(files)
        assert self.world.sync()["active"] == commit
        return commit

    def running(self, path):
        """The file's bytes in the active commit, or None."""
        self.pull()
        active = self.world.api("GET", "/v1/status").json()["active"]
        tree = pygit2.Repository(str(self.world.repo))[active].tree
        return tree[path].data if path in tree else None

    def propose(self, old="Answer", new="Kindly answer", *, agent="support", config=None, title="Be kind", **more):
        config = config or self.running(f"agents/{agent}.yaml").decode().replace(old, new)
        answer = self.world.call(
            "remit.propose", {"agent": agent, "config": config, "title": title, **more}, who="lead"
        )
        assert answer["status"] == "ok", answer
        return answer["result"] | {"config": config.encode(), "branch": f"proposals/{answer['result']['proposal']}"}

    def show(self, proposal, who="ada"):
        return self.world.api("GET", f"/v1/proposals/{proposal['proposal']}", who=who).json()

    def accept(self, proposal, who="ada", **more):
        body = {"commit": proposal["commit"]} | more
        return self.world.api("POST", f"/v1/proposals/{proposal['proposal']}/accept", who=who, json=body).json()

    def reject(self, proposal, who="ada", reason="No."):
        path = f"/v1/proposals/{proposal['proposal']}/reject"
        return self.world.api("POST", path, who=who, json={"reason": reason}).json()

    def add_to_branch(self, proposal, files, *, replace=False):
        git = self.world.git
        self.pull()
        git("checkout", "--quiet", "--detach", "main" if replace else proposal["commit"])
        commit = self.world.commit(files, "Tidy up")
        git("checkout", "--quiet", "main")
        git("push", "--quiet", "--force", self.origin or ".", f"{commit}:refs/heads/{proposal['branch']}")
        return commit

    def decisions(self, proposal):
        """Who accepted or rejected it, according to the record."""
        entries = [each for each in self.world.record() if proposal["proposal"] in str(each)]
        wanted = ("proposal_accept", "proposal_reject")
        return [(each["actor"], each["status"]) for each in entries if each["action"] in wanted]

    def assert_held(self, because):
        """Held with an alert, also under a later commit that has nothing to do with it."""
        active = self.world.api("GET", "/v1/status").json()["active"]
        for later in (False, True):
            if later:
                self.commit({"NOTES.md": active + because})
            status = self.world.sync()
            assert (status["held"], status["active"]) == (True, active), status
            assert because in status["problems"][0]
            assert any(item["kind"] == "alert" and "held" in item["title"] for item in self.world.inbox())
