"""What each release stored still opens whole. `tools/keep_release.py` makes the archives; their keys guard nothing."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine

from remit import __version__
from remit.store import schema

RELEASES = sorted(Path(__file__).parent.glob("*.tar.xz"))


def test_this_version_is_kept_and_the_newest_migration_is_the_schemas():
    assert f"{__version__}.tar.xz" in [release.name for release in RELEASES]
    assert ScriptDirectory(Path(schema.__file__).with_name("migrations")).get_current_head() == schema.REVISION


@pytest.mark.filterwarnings("ignore:.*expression-based index")
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_released_store_and_repository_open_whole(unstarted, release):
    world = unstarted
    with tarfile.open(release) as archive:
        archive.extractall(world.folder, filter="data")
    expected = json.loads((world.folder / "expected.json").read_text())
    shutil.rmtree(world.repo)
    world.git("init", "-q", "-b", "empty", "repo", folder=world.folder)
    world.git("fetch", "-q", "../repo.bundle", "refs/heads/*:refs/heads/*")
    world.git("switch", "-q", "main")
    world.tokens |= expected["tokens"]
    world.cli("validate", check=0)
    world.start()

    with create_engine(f"sqlite:///{world.state}/remit.db").connect() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []
    assert world.cli_json("log", "verify")["ok"]
    assert all(now.items() >= then.items() for now, then in zip(world.record(), expected["record"], strict=True))
    assert [item["id"] for item in world.inbox()] == expected["inbox"]
    assert world.sync()["systems"][0]["ready"]
    assert world.api("GET", "/v1/inbox", who="cy").status_code == 401
    assert world.call("helpdesk.reply", who="clerk")["status"] == "paused"
    assert world.call("helpdesk.refund", {"id": 1, "amount": 60})["approval"] == expected["pending"]
    assert world.api("GET", f"/v1/approvals/{expected['approved']}", who="support").json()["status"] == "approved"
    assert world.call("helpdesk.close_ticket", {"id": 1})["status"] == "parked"
    proposal = expected["proposal"]
    world.cli("proposal", "accept", proposal["proposal"], "--commit", proposal["commit"], check=0)
    assert "title: Clerk" in world.read("agents/clerk.yaml")
