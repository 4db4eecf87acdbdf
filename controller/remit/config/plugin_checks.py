"""What makes a plugin, or a system with its plugin, inconsistent."""

from collections.abc import Iterator

from remit.config.actions import Operation
from remit.config.fields import check_url
from remit.config.files import File
from remit.config.plugins import PluginFile
from remit.config.problems import Problem
from remit.config.snapshot import System
from remit.config.systems import SystemFile
from remit.text import did_you_mean


def check_plugin(file: File[PluginFile], operations: list[Operation]) -> Iterator[Problem]:
    plugin = file.model
    by_name = {operation.name: operation for operation in operations}
    for operation in operations:
        for location, message in operation.problems():
            yield file.problem(message, "actions", operation.name, *location)

    def unknown(name: str) -> str:
        return f"there is no action '{name}'{did_you_mean(name, by_name)}"

    if plugin.probe and plugin.probe not in by_name:
        yield file.problem(unknown(plugin.probe), "probe")
    for name, event in plugin.events.items():
        if event.poll is None:
            if plugin.webhook is None:
                yield file.problem("nothing delivers this event; add `webhook` or `poll`", "events", name, warning=True)
        elif event.poll.action not in by_name:
            yield file.problem(unknown(event.poll.action), "events", name, "poll", "action")
        elif not by_name[event.poll.action].read_only:
            yield file.problem("only a read-only action can be polled", "events", name, "poll", "action")


def check_system(file: File[SystemFile], system: System) -> Iterator[Problem]:
    spec, plugin = system.spec, system.plugin
    if spec.command and (spec.url or plugin.protocol != "mcp"):
        yield file.problem("`command` takes the place of `url`, and only for a plugin with `protocol: mcp`", "command")
    elif not spec.command and not spec.url:
        yield file.problem("the key 'url' is missing; add it")
    elif spec.url and plugin.protocol != "python" and not spec.url.startswith(("http://", "https://")):
        yield file.problem("write a URL that starts with https:// or http://", "url")
    if spec.env and not spec.command:
        yield file.problem("`env` is for a `command`; remove it", "env")
    if plugin.auth.type == "oauth2" and not spec.token_url:
        yield file.problem(f"the plugin '{spec.plugin}' uses oauth2; add its `token_url`")
    if spec.ca_file and b"-----BEGIN CERTIFICATE-----" not in system.ca:
        yield file.problem(f"{spec.ca_file} is not a PEM certificate file in this repository", "ca_file")
    for name in spec.options.keys() - plugin.options.keys():
        yield file.problem(f"the plugin has no option '{name}'{did_you_mean(name, plugin.options)}", "options", name)
    for name, option in plugin.options.items():
        if name not in system.options:
            yield file.problem(f"the option '{name}' is missing; add it under `options`. {option.description}".strip())
        elif option.url and system.options[name]:
            try:
                check_url(system.options[name])
            except ValueError as error:
                yield file.problem(f"{name}: {error}", "options", name)
