"""`remit connect` on a terminal: questions for the steps that are not done. Leaving at any point loses nothing."""

import contextlib
import textwrap
import time
from collections.abc import Callable
from typing import Any

import click

from remit.cli import common, inbox, proposals
from remit.cli.connect_questions import (
    ask,
    ask_certificate,
    ask_mcp_place,
    ask_options,
    ask_url,
    split_command,
    until_accepted,
)
from remit.cli.connect_steps import Steps, Waiting, say
from remit.errors import Invalid
from remit.text import plural, visible

_MCP = "mcp"
_DISCOVERY_SECONDS = 10
_LIKELY_MEND = {"credential": "secret", "permission": "secret", "tls_trust": "ca"}
_LIKELY_MEND |= dict.fromkeys(("dns", "refused", "tls", "tls_name", "not_found", "redirect", "web_page"), "url")


class Dialogue:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._agent = ""

    def run(self) -> int:
        steps, status = self._steps, 0
        if steps.state["exists"]:
            steps.show()
            if steps.state["done"]:
                say(f"{steps.system} is connected. `remit connect --help` shows how to change it.", fg="green")
                return 0
        try:
            self._take("enable", self._enable)
            self._take("credentials", self._credentials)
            # Before anything is built on it: an MCP server has no actions to assign until it has been reached.
            self._take("test", self._test)
            if steps.step("assign")["actions"] or self._accept_tools():
                self._take("assign", lambda: until_accepted(self._assign))
            self._take("webhook", self._webhook)
        except Waiting:
            status = common.PARKED
        except click.Abort:
            click.echo()
            status = 1
        steps.refresh()
        click.echo()
        steps.show()
        self._say_what_is_next()
        test = steps.step("test").get("last")
        waits = any(step["proposal"] and not step["done"] for step in steps.state["steps"])
        return status or (common.PARKED if steps.proposed or waits else int(bool(test and not test["passed"])))

    def _take(self, name: str, questions: Callable[[], None]) -> None:
        step = self._steps.step(name)
        if not step or step["done"]:
            return
        if name == "enable" and step["proposal"]:
            raise Waiting
        if not step["proposal"]:
            click.secho(f"\n{name.capitalize()}", bold=True)
            questions()

    def _enable(self) -> None:
        steps = self._steps
        if not steps.state["exists"]:
            self._create()
        elif not steps.step("enable").get("approval"):
            say(steps.step("enable")["detail"])
            if steps.step("enable").get("rejected"):
                steps.enable(command=split_command(ask("Command")))
            else:
                click.confirm("Enable it?", default=True, abort=True)
                steps.enable()
        if approval := steps.step("enable").get("approval"):
            click.get_current_context().invoke(inbox.approve, item_id=approval)
            steps.connection.post("/v1/sync")
            steps.refresh()

    def _create(self) -> None:
        steps = self._steps
        if steps.state["plugin"] is None and not self._choose_plugin():
            until_accepted(self._create_mcp)
            return
        plugin = steps.state["plugin"]
        if plugin["source"] == "catalogue":
            question = f"Install the plugin {plugin['name']} {plugin['version']} from the catalogue?"
            click.confirm(visible(question), default=True, abort=True)
        common.print_quoted(plugin["notes"])

        def place() -> None:
            fields: dict[str, Any] = ask_mcp_place() if plugin["protocol"] == "mcp" else {"url": ask_url("URL")}
            if plugin["needs_token_url"]:
                fields["token_url"] = ask_url("Token URL")
            steps.enable(options=ask_options(plugin["options"]), **fields)

        until_accepted(place)

    def _choose_plugin(self) -> bool:
        """False for an MCP server that has no plugin yet."""
        steps = self._steps
        offers = steps.connection.get("/v1/plugins", catalogue=steps.catalogue)
        rows = [
            (
                offer["name"],
                offer["source"],
                textwrap.shorten(offer["description"].partition(". ")[0], 56, placeholder="…"),
            )
            for offer in offers
        ]
        common.print_table(("PLUGIN", "FROM", "WHAT"), [*rows, (_MCP, "-", "Any MCP server, by URL or command")])
        say("For another API, `remit plugin import` makes a plugin from its OpenAPI document.", dim=True)

        def choose() -> bool:
            choice = ask("Plugin")
            if choice == _MCP and all(offer["name"] != _MCP for offer in offers):
                return False
            steps.choose(choice)
            return True

        return until_accepted(choose)

    def _create_mcp(self) -> None:
        fields = ask_mcp_place()
        bearer = "url" in fields and click.confirm("Does it take a bearer token?", default=True)
        self._steps.enable(mcp="bearer" if bearer else "none", **fields)

    def _credentials(self, *, again: bool = False) -> None:
        step = self._steps.step("credentials")
        say(f"Remit encrypts what you enter, and sends it only to {' and '.join(step['origins'])}.")
        names = [secret["name"] for secret in step["secrets"] if again or not secret["done"]]
        self._steps.deposit({name: common.read_secret(f"{name} (hidden)") for name in names})

    def _test(self) -> None:
        steps = self._steps
        while not (pending := self._awaits_a_merge()) and not steps.test():
            cause = steps.state["test"]["cause"]
            mends = {"url": self._new_url} if steps.step("enable")["url"] else {}
            if steps.step("credentials"):
                mends["secret"] = lambda: self._credentials(again=True)
            if cause == "tls_trust":
                mends["ca"] = lambda: steps.enable(ca=ask_certificate())
            likely = _LIKELY_MEND.get(cause, "retry")
            choices = click.Choice([*mends, "retry", "skip"])
            choice = click.prompt("What now?", type=choices, default=likely if likely in mends else "retry")
            if choice == "skip":
                return
            if choice in mends:
                until_accepted(mends[choice])
        if pending:
            say("It can be tested once the proposal is merged.")

    def _awaits_a_merge(self) -> bool:
        steps = map(self._steps.step, ("enable", "credentials"))
        return any(step.get("proposal") and (self._steps.proposed or not step["done"]) for step in steps)

    def _new_url(self) -> None:
        self._steps.enable(url=ask_url("URL", self._steps.step("enable")["url"]))
        self._take("credentials", self._credentials)

    def _assign(self) -> None:
        steps, plugin = self._steps, self._steps.state["plugin"]
        agents = steps.step("assign")["candidates"]
        if agents:
            say(f"Agents: {', '.join(agents[:30])}{', …' if agents[30:] else ''}", dim=True)
        agent = ask("Agent (a new name makes one; Enter skips)", "")
        if not agent:
            return
        fields: dict[str, Any] = {"agent": agent, "create": agent not in agents}
        if fields["create"]:
            if not click.confirm(visible(f"There is no agent {agent}. Make it?"), default=True):
                raise Invalid("name another agent")
            fields["instructions"] = ask("What is its job? (one line, for its prompt)", "")
        if plugin["is_model"]:
            fields["model"] = ask("Model name")
        else:
            say("Its reads run at once. A write can wait for your approval (ask), run (allow) or be refused (none).")
            fields["writes"] = click.prompt("Writes", type=click.Choice(["ask", "allow", "none"]), default="ask")
        if plugin["events"]:
            common.print_table(("EVENT", "WHEN"), [(each["name"], each["description"]) for each in plugin["events"]])
            chosen = ask("Wake it on (names, all or none)", "all" if fields["create"] else "none")
            fields["wake_on"] = {"all": ["*"], "none": []}.get(chosen, chosen.replace(",", " ").split())
        steps.assign(**fields)
        self._agent = agent

    def _accept_tools(self) -> bool:
        """Agents see an MCP server's tools only as a person has reviewed them."""
        steps, context = self._steps, click.get_current_context()
        deadline = time.monotonic() + (_DISCOVERY_SECONDS if steps.step("test").get("done") else 0)
        while not (proposal := steps.step("assign")["proposal"]) and time.monotonic() < deadline:
            time.sleep(0.25)
            steps.refresh()
        click.secho("\nTools", bold=True)
        if not proposal:
            say(steps.step("assign")["detail"])
            return False
        context.invoke(proposals.show, proposal_id=proposal["id"])
        if not click.confirm("Accept these tools?"):
            raise Waiting
        with contextlib.suppress(SystemExit):
            context.invoke(proposals.accept, proposal_id=proposal["id"], commit=proposal["commit"])
        steps.refresh()
        if not steps.step("assign")["actions"]:
            raise Waiting
        return True

    def _webhook(self) -> None:
        steps, step = self._steps, self._steps.step("webhook")
        if not click.confirm("Set up the webhook, so that events can wake agents?", default=bool(step["wakes"])):
            return
        public_url = None
        if step["local_only"]:
            present = step["url"].rpartition("/hooks/")[0]
            answer = ask_url(f"Where does {steps.system} reach this controller?", present)
            public_url = None if answer == present else answer
        replace = step["has_key"] and click.confirm("It has a key, which cannot be shown again. Replace it?")
        if step["key_from_sender"]:
            if replace or not step["has_key"]:
                steps.deposit({"webhook": common.read_secret("Its signing secret (hidden)")})
            replace = False
        steps.make_webhook(replace=replace, public_url=public_url)
        if not steps.step("webhook")["proposal"]:
            self._await_delivery()

    def _await_delivery(self) -> None:
        steps, refused = self._steps, self._steps.step("webhook")["refusal"]
        say("Waiting for a delivery: send a test, or make an event happen. Ctrl-C leaves that for later.", dim=True)
        try:
            while not (step := steps.step("webhook"))["done"]:
                if step["refusal"] and step["refusal"] != refused:
                    refused = step["refusal"]
                    say(f"A delivery was refused: {refused['reason']}", fg="red")
                time.sleep(1)
                steps.refresh()
        except KeyboardInterrupt:
            click.echo()
        else:
            say(step["detail"], fg="green")

    def _say_what_is_next(self) -> None:
        steps = self._steps
        click.echo()
        if left := sum(not step["done"] for step in steps.state["steps"]):
            say(f"{plural(left, 'step')} to go: `{steps.command}` carries on from here.")
        agents = [agent["name"] for agent in steps.step("assign").get("agents", [])]
        if agents:
            agent = self._agent if self._agent in agents else agents[0]
            lines = {f"remit token create --agent {agent}": "its token, for any client"}
            lines["REMIT_TOKEN=… remit mcp"] = f"its tools on stdio; over HTTP: {steps.connection.url}/mcp"
            lines["remit inbox"] = "what waits for your approval"
            click.echo(f"To put {agent} to work:")
            common.print_table(("", ""), [(f"  {command}", purpose) for command, purpose in lines.items()])
