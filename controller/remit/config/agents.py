"""The files under `agents/`, `roles/` and `tests/`."""

import functools
import re
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import BeforeValidator, Field, RootModel, field_validator

from remit.config.fields import Condition, Duration, Model, OverEvent

Effect = Literal["allow", "ask", "deny"]
EFFECTS: tuple[Effect, ...] = ("allow", "ask", "deny")


@functools.lru_cache(maxsize=65536)
def glob(pattern: str) -> re.Pattern[str]:
    """`*` matches any run of characters, and nothing else is special. Use it with `fullmatch`."""
    first, *rest = map(re.escape, pattern.split("*"))
    # Atomic groups keep a pattern with many stars linear.
    return re.compile(
        first + "".join(f"(?>.*?{part})" for part in rest[:-1]) + "".join(f".*{part}" for part in rest[-1:])
    )


def _short_form(key: str, model: type[Model]) -> BeforeValidator:
    # Agents name the same actions, and share these: less to build, to keep, and for the garbage collector to visit.
    @functools.lru_cache(maxsize=65536)
    def entry_for(name: str) -> Model:
        return model.model_validate({key: name})

    return BeforeValidator(
        lambda entry: entry_for(entry) if isinstance(entry, str) else entry, json_schema_input_type=model | str
    )


class RuleEntry(Model):
    action: str
    """`system.action`, where `*` matches any run of characters."""
    when: Condition = None
    """CEL over `params`, `agent`, `action` and `settled`. The entry matches only when it is true."""
    reason: str = ""
    """Shown to the agent, and to the person who is asked."""


class WakeEntry(Model):
    event: str
    """`system.event`, where `*` matches any run of characters."""
    when: OverEvent = None
    """CEL over `payload` (also named `body`), `event`, `title` and `agent`."""


Rules = list[Annotated[RuleEntry, _short_form("action", RuleEntry)]]


class RoleFile(Model):
    """Lists that agents share."""

    title: str = ""
    description: str = ""
    allow: Rules = Field(default_factory=list)
    """Calls that run at once."""
    ask: Rules = Field(default_factory=list)
    """Calls that are granted, but wait for a person. Ask beats allow."""
    deny: Rules = Field(default_factory=list)
    """Calls that never run. Deny beats ask and allow."""


class AgentLimits(Model):
    calls_per_minute: Annotated[int, Field(gt=0)] | None = None


class ModelChoice(Model):
    system: str
    """A system whose plugin has a `chat` action, which this grants."""
    name: str
    """The vendor's name for the model."""
    max_turns: Annotated[int, Field(gt=0)] = 20
    """The most model calls in one run."""
    max_tokens: Annotated[int, Field(gt=0)] = 200_000
    """The most tokens, in and out, in one run."""


class ReviewSettings(Model):
    LONGEST_DAYS: ClassVar[int] = 3650

    days: Annotated[float, Field(gt=0, le=LONGEST_DAYS)] = 30
    """The period that a review looks at."""
    unused_after: Duration = 30 * 86400
    """How long an agent must have had a grant before its removal is proposed."""
    unused_calls: Annotated[int, Field(gt=0)] = 200
    """How many successful calls it must have made in that time."""


class AgentFile(RoleFile):
    """One agent's complete configuration."""

    owner: str = ""
    """The operator who decides for this agent."""
    kind: Literal["worker", "doctor", "watcher"] = "worker"
    instructions: str = ""
    """The start of the agent's prompt."""
    roles: list[str] = Field(default_factory=list)
    """Names of files under `roles/`."""
    limits: AgentLimits = Field(default_factory=AgentLimits)
    wake_on: list[Annotated[WakeEntry, _short_form("event", WakeEntry)]] = Field(default_factory=list)
    """Events that wake the agent."""
    schedule: str = ""
    """A cron expression. The agent gets a wake-up each time that it matches."""
    timezone: str = "UTC"
    """The schedule's time zone, such as Europe/Berlin."""
    model: ModelChoice | None = None
    """The model for the built-in worker loop."""
    review: ReviewSettings = Field(default_factory=ReviewSettings)
    """For a doctor: what its checks take as enough evidence."""

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str) -> str:
        try:
            if schedule:
                CronSim(schedule, datetime.now(UTC))
        except CronSimError as error:
            raise ValueError(f'{str(error).lower()}; write five cron fields, like "0 8 * * MON"') from None
        return schedule

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"there is no time zone '{zone}'; write it like Europe/Berlin") from None
        return zone


class PolicyTest(Model):
    name: str = ""
    agent: str
    action: str
    params: dict[str, Any] = Field(default_factory=dict)
    settled: bool = False
    expect: Effect


class PolicyTests(RootModel[list[PolicyTest]]):
    """Calls, and what the policy must say of each."""
