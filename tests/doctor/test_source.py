import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import remit
from remit.doctor.source import running_commit
from tests.doctor.clinic import doctor_file

ROOT = Path(__file__).parents[2]


@pytest.fixture
def upstream(unstarted):
    """A small project with Remit's build settings. Returns its folder, and a function that commits a file."""
    folder = unstarted.folder / "upstream"
    for name in ("controller/remit", "example-repo", "catalogue"):
        (folder / name).mkdir(parents=True)
        (folder / name / "empty.txt").touch()
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    unstarted.git("init", "--quiet", folder=folder)

    def commit(text):
        (folder / "controller/remit/rules.py").write_text(text)
        unstarted.git("add", "--all", folder=folder)
        unstarted.git("commit", "--quiet", "-m", "Change", folder=folder)
        return unstarted.git("rev-parse", "HEAD", folder=folder)

    return folder, commit


def test_source_is_read_at_the_running_commit_and_never_at_the_head(unstarted, upstream):
    folder, commit = upstream
    running = commit("# Rules\nLIMIT = 'running'\n")
    commit("LIMIT = 'newer'\n")
    unstarted.env["REMIT_SOURCE_COMMIT"] = running
    unstarted.write(doctor_file(unstarted))
    world, settings = unstarted.start(), unstarted.read("remit.yaml")

    def read(path):
        return world.call("remit.read_source", {"path": path}, who="doctor")

    assert "add `source:" in read("README.md")["message"]
    world.apply({"remit.yaml": settings + f"source: {{url: {world.repo}}}\n"})
    assert "does not hold the running commit" in read("README.md")["message"]
    world.apply({"remit.yaml": settings + f"source: {{url: {folder}}}\n"})
    assert read("/controller/remit/rules.py")["result"]["text"] == "# Rules\nLIMIT = 'running'\n"
    assert "controller/" in read("")["result"]["entries"]
    assert "did you mean 'rules.py'" in read("controller/remit/rule.py")["message"]
    assert {read(path)["status"] for path in ("../repo/remit.yaml", "README.md/x", "\0", "/etc/passwd")} == {"invalid"}
    found = world.call("remit.search_source", {"text": "LIMIT = '"}, who="doctor")["result"]
    assert found["matches"] == [{"path": "controller/remit/rules.py", "line": 2, "text": "LIMIT = 'running'"}]

    world.env["REMIT_SOURCE_COMMIT"] = "main"
    answer = world.restart() and read("README.md")
    assert (answer["status"], "is unknown" in answer["message"]) == ("unavailable", True)


def build(folder, target):
    environment = {name: value for name, value in os.environ.items() if name != "REMIT_SOURCE_COMMIT"}
    command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", str(folder.parent / target)]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    return next((folder.parent / target).iterdir())


def commit_of_wheel(folder, monkeypatch, direct_url=None):
    site = folder.parent / "site"
    shutil.rmtree(site, ignore_errors=True)
    with zipfile.ZipFile(build(folder, "wheel")) as wheel:
        wheel.extractall(site)
    if direct_url:
        (next(site.glob("*.dist-info")) / "direct_url.json").write_text(json.dumps(direct_url))
    monkeypatch.setattr(remit, "__file__", str(site / "remit/__init__.py"))
    return running_commit()


def test_a_wheel_and_a_git_install_know_their_commit_and_an_edited_build_does_not(upstream, monkeypatch):
    monkeypatch.delenv("REMIT_SOURCE_COMMIT", raising=False)
    folder, commit = upstream
    built_from = commit("LIMIT = 1\n")
    assert commit_of_wheel(folder, monkeypatch) == built_from
    shutil.unpack_archive(build(folder, "sdist"), folder.parent / "unpacked", filter="data")
    assert commit_of_wheel(next((folder.parent / "unpacked").iterdir()), monkeypatch) == built_from

    (folder / "controller/remit/rules.py").write_text("LIMIT = 2\n")
    assert commit_of_wheel(folder, monkeypatch) is None
    noted = {"url": "https://git.example.com/remit", "vcs_info": {"vcs": "git", "commit_id": "a" * 40}}
    assert commit_of_wheel(folder, monkeypatch, noted) == "a" * 40
