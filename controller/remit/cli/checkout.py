"""Checking a working tree: `validate` and `explain`."""

import os
import sys
from dataclasses import asdict
from pathlib import Path

import click

from remit.cli.common import coloured, json_option, print_fields, print_json, repo_option
from remit.errors import Invalid
from remit.git.trees import FolderFiles
from remit.jsontext import read_exact
from remit.policy import testing
from remit.reconciler.loading import load_policy, require_policy
from remit.text import plural, visible


@click.command()
@repo_option
@json_option
def validate(repo: Path, as_json: bool) -> None:
    """Report every problem in the config, and run its policy tests. It needs no keys."""
    policy, problems = load_policy(FolderFiles(repo), strict=True)
    if as_json:
        print_json([problem.as_json() for problem in problems])
    else:
        for problem in problems:
            click.secho(visible(str(problem)), fg="yellow" if problem.warning else "red")
        if policy is None:
            click.echo(f"{plural(sum(not problem.warning for problem in problems), 'problem')}.")
        else:
            config = policy.config
            tests = sum(len(file.model.root) for file in config.tests.values())
            counts = f"{plural(len(config.agents), 'agent')}, {plural(len(config.system_files), 'system')}"
            click.echo(f"{click.style('Valid', fg='green')}: {counts}, {plural(tests, 'policy test')} passed.")
    sys.exit(0 if policy else 1)


@click.command()
@click.argument("agent")
@click.argument("action")
@click.option("--params", default="{}", metavar="JSON", help="The call's parameters, as far as conditions read them.")
@click.option("--settled", is_flag=True, help="As if the agent had a clear autopilot run.")
@repo_option
@json_option
def explain(agent: str, action: str, params: str, settled: bool, repo: Path, as_json: bool) -> None:
    """Show whether AGENT may call ACTION, and which rule says so."""
    try:
        values = read_exact(os.fsencode(params))
    except Invalid as error:
        raise click.BadParameter(str(error), param_hint="--params") from None
    if not isinstance(values, dict):
        raise click.BadParameter('give a JSON object, like {"id": 1}', param_hint="--params")
    policy = require_policy(FolderFiles(repo))
    verdict = testing.explain(policy, agent, action, values, settled)
    access = policy.access_of(agent).get(action)
    others = [rule.verdict.cited for rule in (access.rules if access else ()) if rule.verdict.cited != verdict.cited]
    if as_json:
        print_json({"agent": agent, "action": action, "verdict": verdict.effect, **asdict(verdict)})
        return
    click.echo(f"{coloured(verdict.effect)}: {agent} calling {action}")
    print_fields({"Rule": verdict.rule, "At": verdict.place, "Reason": verdict.reason})
    for other in others:
        click.secho(visible(f"Also considered: {other}"), dim=True)
