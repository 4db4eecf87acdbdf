"""Commit messages. A forge acts on them as it does on a pull request, and much of their text is an agent's."""

from collections.abc import Mapping

from remit.forge.inert import defuse, inert_title
from remit.text import visible

_SUBJECT_CHARACTERS = 400


def commit_message(subject: str, body: str, trailers: Mapping[str, str]) -> str:
    """Each line of the body is quoted, so that none can pass for a trailer."""
    quoted = "\n".join(f"> {line}".rstrip() for line in defuse(visible(body.strip(), keep="\n")).splitlines())
    lines = "\n".join(f"Remit-{name}: {visible(value)}" for name, value in trailers.items() if value)
    return "\n\n".join(filter(None, [inert_title(subject, _SUBJECT_CHARACTERS), quoted, lines])) + "\n"
