"""The plugins of our own catalogue, as a repository would load them."""

import functools

from remit.catalogue.installing import install
from remit.config.actions import Operation
from remit.config.files import read_file
from remit.config.plugins import PluginFile


@functools.cache
def plugin(name):
    installed = install(None, name, {})
    return read_file(installed.path, installed.files[installed.path], PluginFile).model


@functools.cache
def operations(name):
    return {action: Operation(action, entry, plugin(name)) for action, entry in plugin(name).actions.items()}


def woken_by(name, body, account=""):
    """The name and payload of each event in a delivery. An expression that does not fit it raises."""
    scope = {"body": body, "headers": {}, "options": {"account": account}}
    events = {event: entry for event, entry in plugin(name).events.items() if entry.when.holds(scope)}
    for entry in events.values():
        assert entry.title.evaluate(scope) and (entry.id is None or entry.id.evaluate(scope))
    return [(event, entry.select.evaluate(scope)) for event, entry in events.items()]
