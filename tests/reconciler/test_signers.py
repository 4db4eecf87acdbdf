import pytest

from tests.support import processes
from tests.support.programs import require


class Keys:
    """SSH keys for ada, for Remit and for a stranger. The first two are allowed."""

    def __init__(self, world):
        self._world = world
        self.allowed = world.folder / "allowed_signers"
        for name, kind in (("ada", "ecdsa"), ("remit", "ed25519"), ("stranger", "ed25519")):
            processes.output_of([require("ssh-keygen"), "-q", "-t", kind, "-N", "", "-f", self.path(name)])
        self.allowed.write_text(self.line("ada") + self.line("remit"))
        world.serve_options = ["--allowed-signers", self.allowed]

    def path(self, name):
        return self._world.folder / f"{name}.key"

    def line(self, name, options=""):
        return f"{name}@example.com {options} {self.path(name).with_suffix('.key.pub').read_text()}"

    def git(self, name, *arguments):
        settings = [
            "gpg.format=ssh",
            f"user.signingKey={self.path(name)}",
            f"gpg.ssh.allowedSignersFile={self.allowed}",
        ]
        self._world.git(*(part for setting in settings for part in ("-c", setting)), *arguments)
        return self._world.git("rev-parse", "HEAD")

    def commit(self, name, files=None):
        self._world.write(files or {})
        self._world.git("add", "--all")
        return self.git(name, "commit", "-qS", "--allow-empty", "-m", "Change the config")


@pytest.fixture
def keys(unstarted):
    return Keys(unstarted)


def held_for(world):
    status = world.sync()
    assert status["held"] and status["active"] != status["head"], status
    return status["problems"][0]


def test_the_first_activation_needs_a_signed_head_and_no_signed_past(unstarted, keys):
    world = unstarted.start(ready=False)
    assert "is not signed" in held_for(world)
    assert world.http.get(f"{world.url}/readyz").status_code == 503
    assert keys.commit("ada") == world.sync()["active"]


def test_every_commit_since_the_active_one_must_be_signed(unstarted, keys):
    active = keys.commit("ada")
    world = unstarted.start()
    slipped_in = world.commit({"notes.txt": "slipped in"})
    assert f"commit {slipped_in[:12]} is not signed" in held_for(world)
    keys.commit("ada")
    assert slipped_in[:12] in held_for(world)

    world.git("reset", "-q", "--hard", active)
    keys.commit("ada", {"other.txt": "mine"})
    head = keys.git("ada", "merge", "-qS", "--no-edit", slipped_in)
    assert slipped_in[:12] in held_for(world.restart())
    assert "held" in world.inbox()[0]["title"]
    assert world.sync(adopt=head)["active"] == head
    assert keys.commit("ada") == world.sync()["active"]


def test_a_commit_cannot_add_its_own_signer_or_borrow_a_signature(unstarted, keys):
    active = keys.commit("ada")
    world = unstarted.start()
    own = dict.fromkeys(("allowed_signers", ".git-allowed-signers"), keys.line("stranger"))
    head = keys.commit("stranger", own)
    assert "has no good signature" in held_for(world)

    listed = keys.allowed.read_text()
    for options in ('valid-before="20200101"', 'namespaces="file"'):
        keys.allowed.write_text(listed + keys.line("stranger", options))
        assert "has no good signature" in held_for(world)
    keys.allowed.unlink()
    assert "cannot be read" in held_for(world)
    keys.allowed.write_bytes(("\ufeff# Signers\n" + keys.line("stranger") + listed).replace("\n", "\r\n").encode())
    assert world.sync()["active"] == head != active

    tampered = world.folder / "tampered"
    tampered.write_text(world.git("cat-file", "commit", keys.commit("ada")).replace("Change", "Alter") + "\n")
    world.git("reset", "-q", "--hard", world.git("hash-object", "-w", "-t", "commit", str(tampered)))
    assert "has no good signature" in held_for(world)


def propose(world, keys):
    proposer = {"agents/helper.yaml": "title: Helper\nowner: ben\nkind: doctor\nallow: [remit.propose]\n"}
    keys.commit("ada", proposer)
    config = world.read("agents/support.yaml").replace("title: Support", "title: Helpdesk")
    params = {"agent": "support", "config": config, "title": "Rename ✓", "rationale": "Clearer."}
    return world.start().call("remit.propose", params, who="helper")["result"]


def test_remit_signs_its_commits_and_a_proposal_is_no_decision(unstarted, keys):
    world = unstarted
    world.serve_options += ["--signing-key", keys.path("remit")]
    proposal = propose(world, keys)
    active = keys.git("ada", "verify-commit", proposal["commit"])
    world.git("merge", "-q", "--ff-only", proposal["commit"])
    assert "is a proposal, and no signed merge accepts it" in held_for(world)

    world.git("reset", "-q", "--hard", active)
    accepted = world.cli_json("proposal", "accept", proposal["proposal"], "--commit", proposal["commit"], "--yes")
    assert accepted["active"] and keys.git("ada", "verify-commit", "HEAD") == world.sync()["active"] != active


def test_with_no_key_remit_writes_nothing_that_it_would_hold_and_a_signer_can_merge(unstarted, keys):
    world = unstarted
    proposal = propose(world, keys)
    active = world.git("rev-parse", "HEAD")
    refusal = world.cli("proposal", "accept", proposal["proposal"], "--commit", proposal["commit"], "--yes", check=1)
    assert "--signing-key" in refusal.stderr and world.git("rev-parse", "HEAD") == active
    assert keys.git("ada", "merge", "-qS", "--no-ff", "--no-edit", proposal["commit"]) == world.sync()["active"]


def test_a_setup_that_cannot_work_is_refused_at_the_start(unstarted, keys):
    world = unstarted
    keys.commit("ada", {"signers": keys.line("ada")})
    (world.repo / "link").symlink_to(keys.allowed)
    processes.output_of(["ssh-keygen", "-q", "-t", "ed25519", "-N", "passphrase", "-f", keys.path("locked")])
    for options, said in [
        (["--allowed-signers", "signers"], "lies in the config repository"),
        (["--allowed-signers", "link"], "lies in the config repository"),
        (
            ["--allowed-signers", "../allowed_signers", "--signing-key", keys.path("stranger")],
            "would hold its own commits",
        ),
        (["--signing-key", keys.path("locked")], "no passphrase"),
    ]:
        serve = "serve", "--repo", ".", "--state", world.state, "--listen", "127.0.0.1:0"
        assert said in world.cli(*serve, *options, check=1).stderr
