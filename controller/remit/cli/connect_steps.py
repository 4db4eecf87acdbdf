"""The wizard's steps as the CLI takes and shows them, whether flags or prompts gave the answers."""

import json
import shutil
import sys
import textwrap
from typing import Any

import click

from remit.cli import common
from remit.client.connection import Connection, segment
from remit.text import visible


class Waiting(Exception):
    """Nothing more can be done until somebody has decided something."""


class Steps:
    def __init__(self, connection: Connection, system: str, plugin: str | None, catalogue: str | None) -> None:
        self.connection = connection
        self.system = system
        self.plugin = plugin
        self.catalogue = catalogue
        self.proposed = False
        """Whether a change of this run has yet to become active."""
        self._path = f"/v1/systems/{segment(system)}/setup"
        self.state: dict[str, Any] = {}
        self.refresh()

    def refresh(self) -> None:
        self.state = self.connection.get(self._path, plugin=self.plugin, catalogue=self.catalogue)

    def choose(self, plugin: str) -> None:
        self.state = self.connection.get(self._path, plugin=plugin, catalogue=self.catalogue)
        self.plugin = plugin

    def step(self, name: str) -> dict[str, Any]:
        """Empty if the plugin does not need it."""
        return next((step for step in self.state["steps"] if step["name"] == name), {})

    def enable(self, **fields: Any) -> None:
        self._take("enable", **{"plugin": self.plugin, "catalogue": self.catalogue} | fields)
        if self.proposed:
            raise Waiting

    def deposit(self, secrets: dict[str, str]) -> None:
        self._take("credentials", secrets=secrets, origins=self.step("credentials").get("origins"))

    def assign(self, **fields: Any) -> None:
        self._take("assign", **fields)

    def make_webhook(self, *, replace: bool = False, public_url: str | None = None) -> None:
        self._take("webhook", replace=replace, public_url=public_url)
        self.show_webhook(self.state["key"])

    def show_webhook(self, key: str | None = None) -> None:
        step = self.step("webhook")
        common.print_fields({"Address": step["url"], "Key": key})
        if key:
            say("Copy the key now: it is not shown again.", fg="yellow")
        say(step["instructions"])
        if step["local_only"]:
            say(f"Only this machine can reach that address. For another: `{self.command} --public-url URL`.", dim=True)

    def test(self) -> bool:
        self.state = self.connection.post(f"{self._path}/test")
        outcome = self.state["test"]
        if outcome["passed"]:
            say(f"The test passed: {outcome['message']}", fg="green")
        else:
            say("The test failed.", fg="red", bold=True)
            common.print_quoted(outcome["message"])
        if outcome["result"] not in (None, ""):
            common.print_quoted(json.dumps(outcome["result"], ensure_ascii=False))
        if outcome["advice"]:
            say(outcome["advice"])
        return bool(outcome["passed"])

    @property
    def command(self) -> str:
        return f"remit connect {self.system}"

    def _take(self, step: str, **fields: Any) -> None:
        self.state = self.connection.post(f"{self._path}/{step}", **fields)
        if (change := self.state["change"]) is None:
            return
        files = ", ".join(change["files"])
        self.proposed |= not change["active"]
        if proposal := change.get("proposal"):
            say(f"The branch is protected, so this is proposal {proposal}: {files}", fg="cyan")
        else:
            say(f"Committed {change['commit'][:12]}: {files}", fg="green")
            for problem in change["problems"]:
                say(f"It is not active yet: {problem}", fg="red")

    def show(self) -> None:
        for step in self.state["steps"]:
            word = "done" if step["done"] else "pending" if step["proposal"] or step.get("approval") else "to do"
            click.echo(f"{step['name']:13}{common.coloured(word, 9)}{_wrapped(step['detail'], 22)}")
            if step["name"] == "webhook":
                click.echo(f"{'':22}{visible(step['url'])}")
            if step["proposal"]:
                review = step["proposal"]["url"] or f"remit proposal show {step['proposal']['id']}"
                click.echo(f"{'':22}{visible(review)}")


def say(text: str, **style: Any) -> None:
    click.secho(_wrapped(text, 0), **style)


def _wrapped(text: str, indent: int) -> str:
    """Broken between words on a terminal, and never inside an address. A script gets one line."""
    if not sys.stdout.isatty():
        return visible(text)
    width = max(shutil.get_terminal_size().columns - indent - 1, 30)
    lines = textwrap.wrap(visible(text), width, break_long_words=False, break_on_hyphens=False)
    return f"\n{'':{indent}}".join(lines)
