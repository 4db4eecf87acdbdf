import socket

from tests.support import processes
from tests.support.programs import eventually

TICKET = "helpdesk.get_ticket", {"id": 1}
NO_READING = {"roles/ticket-reader.yaml": "allow: []", "tests/support.yaml": None}


def test_promise_2_a_commit_applies_whole_or_not_at_all(world):
    good = world.git("rev-parse", "HEAD")
    bad = world.commit(NO_READING | {"agents/broken.yaml": "title: Broken\nalow: []"})
    status = world.cli_json("sync", check=1)
    assert (status["active"], status["head"]) == (good, bad)
    assert status["problems"] == ["agents/broken.yaml:2: unknown key 'alow'; did you mean 'allow'?"]
    assert [item["kind"] for item in world.inbox()] == ["alert"]
    assert world.call(*TICKET)["status"] == "ok"
    assert world.restart(kill=True).call(*TICKET)["status"] == "ok"

    world.source = str(world.folder / "unreachable")
    assert world.restart().call(*TICKET)["status"] == "ok"
    assert "cannot fetch" in world.cli("sync", check=1).stdout

    world.source = str(world.repo)
    world.restart().apply({"agents/broken.yaml": None})
    assert world.call(*TICKET)["status"] == "denied"
    assert world.inbox() == []


def test_polling_finds_a_commit_and_never_reads_the_working_tree(unstarted):
    unstarted.serve_options = ["--interval", "100ms"]
    world = unstarted.start()
    world.write(NO_READING)
    assert not world.sync()["problems"] and world.call(*TICKET)["status"] == "ok"
    world.commit()
    eventually(lambda: world.call(*TICKET)["status"] == "denied")


def test_a_rewritten_branch_is_held_until_an_admin_adopts_its_head(world):
    active = world.git("rev-parse", "HEAD")
    world.write(NO_READING)
    world.git("commit", "-qa", "--amend", "-m", "Rewritten")
    head = world.git("rev-parse", "HEAD")
    assert f"remit sync --adopt {head}" in world.cli("sync", check=1).stdout
    world.git("gc", "-q", "--prune=now", folder=world.state / "mirror.git")
    assert world.restart().call(*TICKET)["status"] == "ok"
    assert "held" in world.inbox()[0]["title"]
    world.cli("sync", "--adopt", head, who="ben", check=1)
    assert f"the head is {head}" in world.cli("sync", "--adopt", active, check=1).stderr
    assert world.cli_json("sync", "--adopt", head[:8])["active"] == head
    assert [(item["actor"], item["commit"]) for item in world.record(action="adopt")] == [("ada", head)]


def test_dropping_every_agent_is_held_and_undoing_it_loses_no_token(world):
    world.apply({"agents/second.yaml": ""})
    world.token("support")
    world.commit({f"agents/{file.name}": None for file in world.repo.glob("agents/*")})
    assert "drops all" in world.sync()["problems"][0]
    world.git("revert", "--no-edit", "HEAD")
    assert not world.sync()["problems"]
    assert world.call(*TICKET)["status"] == "ok"


def test_a_broken_secret_makes_one_system_not_ready_and_holds_up_no_revocation(world):
    secret = world.read("secrets/helpdesk/token.yaml")
    edited = "".join(line for line in secret.splitlines(keepends=True) if not line.startswith("value"))
    world.apply(NO_READING | {"secrets/helpdesk/token.yaml": edited})
    assert world.call(*TICKET)["status"] == "denied"
    assert world.call("helpdesk.close_ticket", {"id": 1})["status"] == "unavailable"
    assert [(item["kind"], item["system"]) for item in world.inbox(who="ben")] == [("alert", "helpdesk")]

    key = world.folder / "age.txt"
    key.rename(world.folder / "elsewhere")
    world.commit({"secrets/helpdesk/token.yaml": secret})
    assert not world.restart().sync()["systems"][0]["ready"]
    (world.folder / "elsewhere").rename(key)
    assert world.sync()["systems"][0]["ready"]
    assert world.inbox() == []


def test_with_no_good_commit_yet_it_is_alive_not_ready_and_says_why(unstarted):
    unstarted.write({"remit.yaml": "version: 2"})
    world = unstarted.start(ready=False)
    assert [world.api("GET", path, who=None).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    assert "remit.yaml:1" in world.cli("sync", check=1).stdout


def test_a_remote_that_hangs_delays_no_call_and_leaves_nothing_behind(world):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        world.source = f"http://user:hunter2@127.0.0.1:{silent.getsockname()[1]}/config.git"
        world.env |= {"REMIT_LIMIT_GIT_SECONDS": "1", "no_proxy": "*"}
        assert world.restart().call(*TICKET)["status"] == "ok"
        leftovers = [world.state / "mirror.git" / name for name in ("objects/pack/tmp_pack_1", "refs/remit/head.lock")]
        for leftover in leftovers:
            leftover.touch()
        status = world.cli("sync", check=1).stdout
    assert "REMIT_LIMIT_GIT_SECONDS" in status and "hunter2" not in status + world.log
    assert not any(leftover.exists() for leftover in leftovers)


def test_an_ssh_remote_goes_through_the_users_own_ssh_command(unstarted):
    ssh = unstarted.folder / "ssh"
    ssh.write_text('#!/bin/sh\nfor last; do :; done\nexec sh -c "git ${last#git-}"\n')
    ssh.chmod(0o755)
    unstarted.env["GIT_SSH_COMMAND"] = str(ssh)
    unstarted.source = f"git@config-host:{unstarted.repo}"
    assert unstarted.start().call(*TICKET)["status"] == "ok"


def test_one_controller_has_a_state_folder_to_itself(world):
    second = processes.run(["serve", "--repo", world.repo, "--state", world.state], world.env, world.folder)
    assert (second.returncode, "already running" in second.stderr) == (1, True)
    assert world.state.stat().st_mode & 0o077 == 0


def test_a_file_name_that_is_not_utf_8_is_a_problem_and_holds_up_no_later_commit(world):
    world.commit({"agents/caf\udce9.yaml": "", "agents/caf\udce9.txt": ""})
    assert "agents/caf\\udce9.yaml:1: a name has" in world.sync()["problems"][0]
    world.apply({"agents/caf\udce9.yaml": None})
