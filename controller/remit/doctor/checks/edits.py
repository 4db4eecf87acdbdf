"""The three edits that the checks propose. Each keeps the file's comments and layout."""

from remit.config import editing
from remit.config.yamlfile import read_yaml


def instruct(sentences: list[str], text: str) -> str:
    return editing.append_instructions(text.encode(), "\n".join(sentences)).decode()


def deny(action: str, conditions: list[str | None], text: str) -> str:
    data = text.encode()
    for when in conditions:
        entry = {"action": action} | ({"when": when} if when else {}) | {"reason": "People have always rejected this."}
        data = editing.add_entry(data, "deny", entry)
    return data.decode()


def take_away(entries: dict[tuple[str, int], list[str]], roles: list[str], text: str) -> str:
    """Drop the roles, and put in place of each entry, given by list and position, the actions that are to stay."""
    data = text.encode()
    written = read_yaml(data).value
    for (effect, index), staying in entries.items():
        for action in staying:
            data = editing.add_entry(data, effect, action)
        data = editing.remove_entry(data, effect, written[effect][index])
    return editing.remove_entry(data, "roles", lambda role: role in roles).decode()
