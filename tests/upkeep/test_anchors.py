import shutil

from tests.support.programs import eventually
from tests.support.stores import sql, store_options


def anchor_refs(world):
    return world.git("for-each-ref", "--format=%(refname)", "refs/remit/anchors/").split()


def cut_back(world, work):
    """Do the work, then put the record back as it was, so well that the chain alone cannot tell."""
    world.token("support")
    for table in ("record", "lanes"):
        sql(world, f"CREATE TABLE old_{table} AS SELECT * FROM {table}")
    work()
    world.stop()
    for table in ("record", "lanes"):
        sql(world, f"DELETE FROM {table}")
        sql(world, f"INSERT INTO {table} SELECT * FROM old_{table}")


def test_promise_4_cutting_off_the_end_behind_an_anchor_is_detected(unstarted):
    world = unstarted
    world.serve_options = ["--anchor-every", "200ms"]
    world.start()

    def work():
        world.call("helpdesk.reply", {"id": 1, "text": "To be denied later"})
        newest = world.record()[-1]["hash"]
        eventually(lambda: anchor_refs(world) and newest in world.git("show", f"{anchor_refs(world)[0]}:anchor.json"))

    cut_back(world, work)
    assert world.git("status", "--porcelain") == "" and world.git("rev-list", "--count", "main") == "1"
    assert "end was cut off" in world.cli("log", "verify", *store_options(world), who=None, check=1).stdout

    shutil.rmtree(world.state / "anchors.git")
    world.start()
    eventually(lambda: "The record has lost entries" in [item["title"] for item in world.inbox()])
    world.call("helpdesk.get_ticket", {"id": 1})
    world.cli("log", "anchor", check=1)
    assert "end was cut off" in world.cli_json("log", "verify", check=1)["problems"][0]

    assert "admin" in world.cli("log", "anchor", "--accept-loss", "Trust me", who="cy", check=1).stderr
    world.cli("log", "anchor", "--accept-loss", "Restored last night's backup", check=0)
    assert "It reaches the anchor" in world.cli("log", "verify", check=0).stdout
    [decision] = world.record(action="accept_loss")
    assert (decision["actor"], len(decision["lost"])) == ("ada", 1)
    assert world.inbox() == []


def test_deleting_rewinding_or_overwriting_the_ref_hides_no_loss(world):
    def work():
        world.cli("log", "anchor", check=0)
        world.call("helpdesk.reply", {"id": 1, "text": "Hello"})
        world.cli("log", "anchor", check=0)

    def is_detected():
        return not world.cli_json("log", "verify", *store_options(world), who=None, check=None)["ok"]

    cut_back(world, work)
    [ref] = anchor_refs(world)
    newest = world.git("rev-parse", ref)
    for tip in (world.git("commit-tree", f"{ref}~^{{tree}}", "-p", ref, "-m", "Replay"), f"{newest}~", "main"):
        world.git("update-ref", ref, tip)
        assert is_detected()
    world.git("update-ref", "-d", ref)
    assert is_detected()

    world.start().cli("log", "anchor", check=1)
    world.stop()
    shutil.rmtree(world.state / "anchors.git")
    assert is_detected()

    world.repo.rename(world.folder / "away")
    world.repo.mkdir()
    assert "could not be fetched" in world.cli("log", "verify", *store_options(world), who=None).stdout


def test_a_remote_that_refuses_anchors_raises_an_alert_until_it_takes_one(unstarted):
    hook = unstarted.repo / ".git/hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    unstarted.serve_options = ["--anchor-every", "200ms"]
    world = unstarted.start()
    [alert] = eventually(world.inbox)
    assert alert["title"] == "The record cannot be anchored"
    hook.unlink()
    eventually(lambda: anchor_refs(world) and not world.inbox())


def test_a_real_forge_keeps_anchors_and_its_token_is_not_noted(unstarted, gitea):
    world = unstarted
    world.commit()
    world.source = gitea.clone_url(gitea.create_repo())
    world.git("push", "--quiet", world.source, "main")
    ref = world.start().cli_json("log", "anchor")["ref"]
    assert ref in world.git("ls-remote", world.source)
    assert not [path for path in world.state.rglob("*") if path.is_file() and gitea.token.encode() in path.read_bytes()]
    shutil.rmtree(world.state / "anchors.git")
    assert world.cli_json("log", "verify", *store_options(world), "--repo", world.source)["anchor"]["time"]
