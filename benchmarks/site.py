"""A config repository and `remit serve` on it, with default settings."""

import contextlib
import copy
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import SERVER_CORE, free_port, running
from benchmarks.target import CREDENTIAL
from remit.client.connection import Connection
from remit.git.program import run_git
from remit.store.opening import KEY_FILE, KEY_VARIABLE

REMIT = str(Path(sys.executable).with_name("remit"))


class Site:
    """The example repository with its helpdesk at `target_url`, and no rate limit on `support`."""

    def __init__(self, folder: Path, target_url: str, database: str = "") -> None:
        self.repo, self.state, self.port = folder / "config", folder / "state", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = os.environ | {"SOPS_AGE_KEY_FILE": str(folder / "age.txt"), "REMIT_URL": self.url}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed Remit is compiled.
        self.env |= {"REMIT_DATABASE": database} if database else {}
        self.repo.mkdir(parents=True)
        self.remit("init")
        support = (self.repo / "agents/support.yaml").read_text().replace("limits:\n  calls_per_minute: 600\n", "")
        self.write({"agents/support.yaml": support, "systems/helpdesk.yaml": {"plugin": "helpdesk", "url": target_url}})
        self.remit("secret", "set", "helpdesk", "token", stdin=CREDENTIAL)
        self.commit()
        self.env["REMIT_TOKEN"] = self.remit("token", "create", "--operator", "ada", "--state", str(self.state)).strip()
        self.admin = Connection(self.url, self.env["REMIT_TOKEN"])

    def replica(self, state: Path) -> "Site":
        """Another controller on the same repository and database."""
        other = copy.copy(self)
        other.state, other.port = state, free_port()
        other.url = f"http://127.0.0.1:{other.port}"
        other.env = self.env | {"REMIT_URL": other.url, KEY_VARIABLE: str(self.state / KEY_FILE)}
        other.admin = Connection(other.url, self.env["REMIT_TOKEN"])
        return other

    def remit(self, *arguments: str, stdin: str = "") -> str:
        return subprocess.check_output([REMIT, *arguments], cwd=self.repo, env=self.env, input=stdin, text=True)

    def write(self, files: dict[str, object]) -> None:
        for path, content in files.items():
            (self.repo / path).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / path).write_text(content if isinstance(content, str) else json.dumps(content))

    def commit(self) -> None:
        run_git(self.repo, "add", "--all")
        settings = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgSign=false")
        run_git(self.repo, *settings, "commit", "--quiet", "--allow-empty", "-m", "Change the config")

    def token(self, agent: str) -> str:
        return self.admin.post("/v1/tokens", kind="agent", name=agent)["token"]

    @contextlib.contextmanager
    def serving(self, core: int | None = SERVER_CORE) -> Iterator[subprocess.Popen]:
        command = [REMIT, "serve", "--repo", self.repo, "--state", self.state, "--listen", f"127.0.0.1:{self.port}"]
        with running(command, self.port, core, env=self.env) as process:
            if problems := self.admin.post("/v1/sync")["problems"]:
                raise SystemExit("\n".join(problems))
            yield process
