"""What the demo plays on: a copy of the example, the helpdesk and a real controller, all in one folder."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from remit.client.connection import Connection
from remit.demo.helpdesk import Helpdesk
from remit.errors import RemitError
from remit.git.program import run_git

REMIT = (sys.executable, "-m", "remit")
_START_SECONDS = 60


class Stage:
    def __init__(self, folder: Path, helpdesk: Helpdesk) -> None:
        self.repo = folder / "config"
        self.state = folder / "state"
        self.helpdesk = helpdesk
        self.url = ""
        self.tokens: dict[str, str] = {}
        # The demo has a key of its own, and leaves the user's keys, login and git settings alone.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("REMIT_", "SOPS_"))}
        self.env |= {"SOPS_AGE_KEY_FILE": str(folder / "age.txt"), "XDG_CONFIG_HOME": str(folder / "settings")}
        self.repo.mkdir()

    def quietly(self, *arguments: str, who: str = "", stdin: str = "") -> str:
        login = {"REMIT_URL": self.url, "REMIT_TOKEN": self.token(who)} if who else {}
        done = subprocess.run(
            [*REMIT, *arguments], cwd=self.repo, env=self.env | login, input=stdin, capture_output=True, text=True
        )
        if done.returncode:
            raise RemitError(f"`remit {shlex.join(arguments)}` failed in the demo:\n{done.stdout}{done.stderr}")
        return done.stdout.rstrip()

    def token(self, name: str) -> str:
        if name not in self.tokens:
            kind = "agent" if (self.repo / f"agents/{name}.yaml").exists() else "operator"
            self.tokens[name] = self.connection("ada").post("/v1/tokens", kind=kind, name=name)["token"]
        return self.tokens[name]

    def connection(self, name: str) -> Connection:
        return Connection(self.url, self.token(name))

    def say(self, text: str) -> None:
        click.secho("\n" + textwrap.fill(text, 100), bold=True)

    def run(self, who: str, *arguments: str) -> str:
        """Run a command as that person, and show it."""
        click.secho(f"  {who}$ remit {shlex.join(arguments)}", fg="cyan")
        output = self.quietly(*arguments, who=who)
        click.echo(textwrap.indent(output, "    "))
        return output

    def call(self, action: str, params: dict[str, Any], expected: str) -> dict[str, Any]:
        """Make a call as the support agent, and show it."""
        click.secho(f"  support calls {action} {json.dumps(params)}", fg="magenta")
        answer = self.connection("support").call(action, params)
        said = json.dumps(answer["result"]) if "result" in answer else answer["message"]
        click.echo(textwrap.fill(f"{answer['status']}: {said}", 100, initial_indent="    ", subsequent_indent="    "))
        if answer["status"] != expected:
            raise RemitError(f"the demo expected this call to be {expected}")
        return answer

    def edit(self, path: str, old: str, new: str) -> None:
        file = self.repo / path
        file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")

    def commit(self, message: str) -> None:
        settings = (
            "user.name=Ada",
            "user.email=ada@example.com",
            "commit.gpgSign=false",
            f"core.hooksPath={os.devnull}",
        )
        run_git(self.repo, "add", "--all", "--force")
        run_git(self.repo, *(part for setting in settings for part in ("-c", setting)), "commit", "-qm", message)


@contextlib.contextmanager
def set_stage() -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="remit-demo-") as folder, Helpdesk() as helpdesk:
        stage, log = Stage(Path(folder), helpdesk), Path(folder, "controller.log")
        stage.quietly("init")
        stage.edit("systems/helpdesk.yaml", "https://help.example.com/api", helpdesk.url)
        stage.edit("agents/support.yaml", "  - helpdesk.refund\n", "  - helpdesk.refund\n  - remit.log_decision\n")
        stage.quietly("secret", "set", "helpdesk", "token", stdin=helpdesk.token)
        stage.commit("Start the config")
        stage.tokens["ada"] = stage.quietly("token", "create", "--operator", "ada", "--state", str(stage.state))
        serve = [*REMIT, "serve", "--repo", str(stage.repo), "--state", str(stage.state), "--listen", "127.0.0.1:0"]
        with log.open("wb") as output:
            controller = subprocess.Popen([*serve, "--interval", "1s"], env=stage.env, stdout=output, stderr=output)
        try:
            stage.url = _address(controller, log)
            stage.connection("ada").post("/v1/sync")
            yield stage
        finally:
            controller.terminate()
            controller.wait()
            helpdesk.shutdown()


def _address(controller: "subprocess.Popen[bytes]", log: Path) -> str:
    deadline = time.monotonic() + _START_SECONDS
    while not (found := re.search(r"listening on (\S+)\n", said := log.read_text(encoding="utf-8"))):
        if controller.poll() is not None or time.monotonic() > deadline:
            raise RemitError(f"the demo's controller did not start:\n{said}")
        time.sleep(0.05)
    return found[1]
