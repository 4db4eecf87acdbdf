"""What an import is asked for, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from remit.config.agents import glob
from remit.errors import Invalid
from remit.text import did_you_mean


class Inexpressible(Exception):
    """One operation or server cannot be written as a plugin. The message says why."""


@dataclass(frozen=True, slots=True)
class Omission:
    where: str
    what: str


@dataclass(slots=True)
class Imported:
    format: str
    files: dict[str, str] = field(default_factory=dict)
    """Text by path in the config repository."""
    selected: int = 0
    """How many operations, or MCP servers, were chosen."""
    skipped: list[Omission] = field(default_factory=list)
    """Those of them that are not in the files at all."""
    notes: list[Omission] = field(default_factory=list)
    """Parts that were left out or loosened."""
    url: str = ""
    """The address that the document gives, for the system's file."""
    next_steps: list[str] = field(default_factory=list)

    @property
    def expressed(self) -> int:
        return self.selected - len(self.skipped)

    def note(self, where: str, what: str) -> None:
        self.notes.append(Omission(where, what))

    def skip(self, where: str, why: object) -> None:
        self.skipped.append(Omission(where, str(why)))


class Candidate(Protocol):
    @property
    def tags(self) -> Sequence[str]: ...

    @property
    def labels(self) -> Sequence[str]:
        """Everything that a pattern may match."""


C = TypeVar("C", bound=Candidate)


@dataclass(frozen=True, slots=True)
class Selection:
    """What has one of `tags`, matches one of `only` and none of `exclude`. An empty list restricts nothing."""

    tags: Sequence[str] = ()
    only: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def among(self, candidates: Sequence[C]) -> list[C]:
        known = {tag.lower() for candidate in candidates for tag in candidate.tags}
        wanted = {tag.lower() for tag in self.tags}
        for tag in sorted(wanted - known):
            hint = did_you_mean(tag, known) or f"; the tags are: {', '.join(sorted(known)[:60]) or 'none'}"
            raise Invalid(f"nothing has the tag '{tag}'{hint}")
        included, excluded = _matching(self.only, candidates), _matching(self.exclude, candidates)
        chosen = [
            candidate
            for index, candidate in enumerate(candidates)
            if (not wanted or wanted & {tag.lower() for tag in candidate.tags})
            and (not self.only or index in included)
            and index not in excluded
        ]
        if not chosen:
            raise Invalid("nothing meets all of --tag, --only and --exclude; leave one out")
        return chosen


def _matching(patterns: Sequence[str], candidates: Sequence[Candidate]) -> set[int]:
    found: set[int] = set()
    for pattern in patterns:
        matches = glob(pattern).fullmatch
        hits = {index for index, candidate in enumerate(candidates) if any(map(matches, candidate.labels))}
        if not hits:
            labels = {label for candidate in candidates for label in candidate.labels}
            raise Invalid(f"nothing matches '{pattern}'{did_you_mean(pattern, labels)}")
        found |= hits
    return found
