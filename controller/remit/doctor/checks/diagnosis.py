"""What a check is given, and what it says."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from remit.config.agents import ReviewSettings

Cause = Literal["config", "assignment", "system", "platform"]
Json = dict[str, Any]

ENOUGH = 5
"""Fewer occurrences than this are chance, not a pattern."""


@dataclass(frozen=True)
class Case:
    """One agent, as the Doctor's actions describe it."""

    record: Json
    file: Json
    """The result of `remit.read_config`."""
    long_record: Json
    """A longer period, which a grant must have gone unused for all through."""
    settings: ReviewSettings

    @property
    def agent(self) -> str:
        return str(self.record["agent"])

    @cached_property
    def actions(self) -> dict[str, Json]:
        return {row["action"]: row for row in self.record["actions"]}

    def calls_since_change(self, action: str | None = None) -> int:
        rows = [row for row in self.record["actions"] if action in (None, row["action"])]
        return sum(sum(row["since_change"].values()) for row in rows)

    def rules_on(self, action: str, effect: str) -> list[Json]:
        return [rule for rule in self.file["rules"] if rule["effect"] == effect and action in rule["actions"]]


@dataclass(frozen=True)
class Diagnosis:
    check: str
    cause: Cause
    about: str
    """The agent or system whose owner should hear it."""
    title: str
    """It names the matter and holds no figures, so that the same matter always has the same title."""
    evidence: str
    advice: str
    edit: Callable[[str], str] | None = None
    """For a proposal: from the agent's file to the proposed one."""
    explains: frozenset[tuple[str, ...]] = frozenset()
    """The symptoms that it accounts for."""
    began: str = ""
    """What was dismissed or rejected before this time was an earlier matter of the same name."""

    @property
    def text(self) -> str:
        return f"Cause: the {self.cause}.\nEvidence: {self.evidence}\n{self.advice}"


def listed(names: list[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def last_seen(row: Json) -> str:
    return f"The last was call {row['last_call']} at {row['last']}."
