"""`remit.yaml` and `catalogue.lock`."""

from typing import Annotated, Literal

from pydantic import Field

from remit.config.agents import Rules
from remit.config.fields import Duration, Model, OverItem, WebUrl
from remit.config.identity import SingleSignOn, Workload

OperatorRole = Literal["admin", "approver", "member", "auditor"]


class ApprovalSettings(Model):
    expire_after: Duration = 24 * 3600
    """How long a question stays open, and how long its answer then holds."""


class Notify(Model):
    action: str
    """The action that carries each new approval and alert to people."""
    params: OverItem
    """CEL over `item` that gives the action's parameters."""


class Source(Model):
    url: str
    """Remit's own git repository, which the Doctor may read."""


class ForgeSettings(Model):
    kind: Literal["gitea", "github", "gitlab"]
    url: WebUrl
    repo: str
    """Such as acme/agents. The token is the secret `remit forge`."""


class Settings(Model):
    """Operators, guard rails and settings."""

    version: Literal[1]
    operators: dict[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,62}$")], OperatorRole]
    """A member decides for the agents that they own, an approver for all, and an auditor only reads."""
    ask: Rules = Field(default_factory=list)
    """Guard rails: any agent's granted call that matches waits for a person."""
    deny: Rules = Field(default_factory=list)
    """Guard rails: any agent's call that matches is denied."""
    approvals: ApprovalSettings = Field(default_factory=ApprovalSettings)
    public_url: WebUrl | None = None
    """Where people and webhooks reach the controller."""
    notify: Notify | None = None
    source: Source | None = None
    forge: ForgeSettings | None = None
    sso: SingleSignOn | None = None
    workloads: dict[str, Workload] = Field(default_factory=dict)
    """Issuers of JWTs that stand for agents, each under a name of your choice."""


class LockedPlugin(Model):
    source: str
    version: str
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class CatalogueLock(Model):
    """Where each plugin from a catalogue came from."""

    plugins: dict[str, LockedPlugin] = Field(default_factory=dict)
