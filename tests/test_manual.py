"""The manual's commands run, and its links lead somewhere."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.programs import free_port, require

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def test_the_tutorial_works_as_written(tmp_path, gitea):
    require("jq"), require("curl")
    repo, address = gitea.create_repo(), f"127.0.0.1:{free_port()}"
    gitea.api.post(f"/repos/{repo}/issues", json={"title": "Try Remit"}).raise_for_status()
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    script = script.replace("127.0.0.1:8700", address).replace("remit serve", f"remit serve --listen {address}")
    env = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    env |= {
        "GITEA_URL": gitea.url,
        "GITEA_TOKEN": gitea.token,
        **dict(zip(("OWNER", "REPO"), repo.split("/"), strict=True)),
    }
    (tmp_path / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")
    command = ["bash", "-exo", "pipefail", "-c", script]
    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            command,
            cwd=tmp_path,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        status = shell.wait(150)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    said = (tmp_path / "output").read_text()
    assert status == 0, said
    assert "that waited for approval would be denied" in said and "paused: ada has paused this" in said
    assert gitea.api.get(f"/repos/{repo}/issues/1").json()["state"] == "closed"


def test_every_link_between_pages_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor and file.exists() else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not file.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/**/*.md") if f"({page.relative_to(ROOT)})" not in readme] == []
