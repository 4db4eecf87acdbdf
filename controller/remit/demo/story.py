"""The demo's scenes, and what it says when it stays up."""

import shlex
import signal
import sys

import click

from remit.demo.stage import REMIT, Stage, set_stage

_MISTAKES = 6
_REFUND = {"id": 1, "amount": 80}


def play(*, stay: bool) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # So that the controller and the folder are cleaned up.
    click.echo("Starting a real controller on a copy of the example config, with a sample helpdesk…")
    with set_stage() as stage:
        for scene in (_calls, _approval, _commit, _autopilot, _doctor):
            scene(stage)
        if stay:
            _invite(stage)
            try:
                signal.pause()
            except KeyboardInterrupt:
                click.echo()


def _calls(stage: Stage) -> None:
    stage.say("1. The support agent may read tickets. Remit adds the helpdesk's token, which the agent never sees.")
    stage.call("helpdesk.get_ticket", {"id": 1}, "ok")
    stage.say("2. Nothing grants deleting, so that is denied.")
    stage.call("helpdesk.delete_ticket", {"id": 1}, "denied")


def _approval(stage: Stage) -> None:
    stage.say("3. A refund over 50 is parked until a person approves it.")
    approval = stage.call("helpdesk.refund", _REFUND, "parked")["approval"]
    stage.run("ben", "inbox")
    stage.say("4. Ben owns the agent. He sees the exact values, and approves them.")
    stage.run("ben", "approve", approval[:6], "--yes")
    stage.say("5. The approval covers those values only. A changed amount is a new question.")
    stage.call("helpdesk.refund", _REFUND | {"amount": 800}, "parked")
    stage.call("helpdesk.refund", _REFUND, "ok")


def _commit(stage: Stage) -> None:
    stage.say("6. Access changes by commit. Ada takes away closing tickets; the plan shows what that does.")
    stage.call("helpdesk.close_ticket", {"id": 1}, "ok")
    stage.edit("agents/support.yaml", "  - helpdesk.close_ticket\n", "")
    stage.run("ada", "plan", "main", "--replay")
    stage.commit("Stop support from closing tickets")
    stage.run("ada", "sync")
    stage.call("helpdesk.close_ticket", {"id": 2}, "denied")
    stage.say("7. Every call and decision is in a tamper-evident record, with the commit that decided it.")
    stage.run("cy", "log")
    stage.run("cy", "log", "verify")


def _autopilot(stage: Stage) -> None:
    stage.say("8. On a long run the agent logs its calls of judgement. A watcher keeps the routine ones.")
    entry = {"run": "backlog", "item": "Clear the ticket backlog"}
    question = {"kind": "question", "text": "Which first?", "options": ["Oldest", "Newest"], "recommended": "Oldest"}
    stage.call("remit.log_decision", entry | question | {"answer": "Oldest"}, "ok")
    stage.call("remit.log_decision", entry | {"kind": "phase", "text": "All refunds are done."}, "ok")
    stage.run("watcher", "autopilot", "watch", "--once")
    stage.run("ben", "autopilot", "pending")


def _doctor(stage: Stage) -> None:
    stage.say("9. The agent keeps making one mistake. The Doctor reads its work record, and proposes a cure.")
    stage.call("helpdesk.get_ticket", {"id": "#2"}, "invalid")
    support = stage.connection("support")
    for number in range(_MISTAKES - 1):
        support.call("helpdesk.get_ticket", {"id": f"#{number}"})
    click.echo(f"  …and {_MISTAKES - 1} more like it.")
    stage.run("ada", "doctor", "run")
    (proposal,) = stage.connection("ben").get("/v1/proposals")
    stage.run("ben", "proposal", "show", proposal["id"][:6])
    stage.say("10. The Doctor changed nothing. Ben accepts the very commit that he read, and it becomes active.")
    stage.run("ben", "proposal", "accept", proposal["id"][:6], "--commit", proposal["commit"])
    stage.run("ben", "status")


def _invite(stage: Stage) -> None:
    token, link = stage.token("support"), stage.connection("ada").post("/v1/console/link")["url"]
    stage.say("A refund of 800 and the end of a phase still wait for a person. This link signs you in as Ada:")
    click.echo(f"\n  {link}")
    stage.say("The controller stays up until you press Ctrl-C. Connect your own agent as `support`:")
    click.echo(f"""
  Claude Code     claude mcp add --transport http remit {stage.url}/mcp \\
                    --header "Authorization: Bearer {token}"
  Codex           export REMIT_AGENT_TOKEN={token}
                  codex mcp add remit --url {stage.url}/mcp --bearer-token-env-var REMIT_AGENT_TOKEN
  Any MCP client  {stage.url}/mcp, with that token as its bearer token

Ask it to settle the open tickets. Then decide in the console, or in another terminal:

  export REMIT_URL={stage.url} REMIT_TOKEN={stage.token("ada")}
  {shlex.join(REMIT)} inbox

The config is in {stage.repo}. Commit a change there, and it is active within a second.""")
