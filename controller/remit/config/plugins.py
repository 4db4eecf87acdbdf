"""The files under `plugins/`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from remit.config.fields import Duration, Model, OverDelivery, OverParams, OverResponse, Size

SECRET_REFERENCE = re.compile(r"\{([a-z0-9][a-z0-9_-]*)\}")
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
FRAMING_HEADERS = frozenset({"host", "content-length", "transfer-encoding", "connection", "upgrade", "te"})


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name) or name.lower() in FRAMING_HEADERS or not value.isprintable():
            raise ValueError(f"the header {name!r} cannot be set; remove it")
    return headers


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}", name):
        raise ValueError("a name here has up to 128 letters, digits, _ . and -")
    return name


MemberName = Annotated[str, AfterValidator(_check_name)]


class Auth(Model):
    """How the credential is added. `{token}` stands for the system's secret of that name."""

    type: Literal["none", "header", "query", "basic", "oauth2"]
    name: str = ""
    """For header and query: its name. A header's is Authorization by default."""
    value: str = ""
    """For header and query, such as "Bearer {token}"."""
    username: str = "{username}"
    """For basic."""
    password: str = "{password}"
    """For basic."""
    grant: Literal["client_credentials", "refresh_token"] = "client_credentials"
    """For oauth2. The system gives the `token_url`."""
    client_id: str = "{client_id}"
    client_secret: str = "{client_secret}"
    refresh_token: str = "{refresh_token}"
    scopes: list[str] = Field(default_factory=list)
    client_auth: Literal["basic", "body"] = "basic"
    """For oauth2: how the client's id and secret reach the token URL."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.type in ("header", "query") and not self.value:
            raise ValueError('give the `value`, such as "Bearer {token}"')
        if self.type == "query" and not self.name:
            raise ValueError("give the `name` of the query parameter")
        if self.type == "header":
            _check_headers({self.name or "Authorization": self.value})
        return self

    @property
    def secret_names(self) -> list[str]:
        refresh = [self.refresh_token] if self.grant == "refresh_token" else []
        templates = {
            "none": [],
            "basic": [self.username, self.password],
            "oauth2": [self.client_id, self.client_secret, *refresh],
        }.get(self.type, [self.value])
        return SECRET_REFERENCE.findall(" ".join(templates))


class Handling(Model):
    """What an action may set for itself, and a plugin for all of its actions."""

    read_only: bool | None = None
    """True by default for GET and HEAD. Only a write can end as a question about an unknown outcome."""
    timeout: Duration = 30
    headers: Annotated[dict[str, str], AfterValidator(_check_headers)] = Field(default_factory=dict)
    """Constant request headers."""
    encoding: Literal["json", "form", "multipart", "raw"] = "json"
    body: OverParams = None
    """CEL over `params` that gives the body. By default it is the parameters that go nowhere else."""
    failed_when: OverResponse = None
    """CEL over `body`, `status`, `headers` and `params`, for APIs that fail with a 200."""
    select: OverResponse = None
    """CEL over the same, giving the result in place of the whole body."""
    max_result: Size = 100_000
    """A longer result is cut, with a visible marker."""
    usage: OverResponse = None
    """CEL over the response. The record keeps its value in place of the parameters, as for a model's prompts."""
    defs: dict[str, Any] = Field(default_factory=dict)
    """Schemas that parameters refer to as `#/$defs/NAME`."""


class ActionEntry(Handling):
    description: str = ""
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] = "GET"
    path: str | None = None
    """Appended to the system's URL. `{x}` is one escaped segment, and `{+x}` may hold slashes."""
    params: dict[str, dict[str, Any] | None] = Field(default_factory=dict)
    """A JSON Schema each, with optional `in` (path, query, header, body), `as` (the target's name) and `style`."""
    required: list[str] = Field(default_factory=list)
    extra_params: bool = False
    """Accept parameters that are not listed: in the query for GET, HEAD and DELETE, otherwise in the body."""
    tool: str = ""
    """For MCP: the server's name for the tool, if it differs from the action's."""
    input_schema: dict[str, Any] | None = None
    """For MCP: the tool's whole schema, in place of `params`."""
    output_schema: dict[str, Any] | None = None
    title: str = ""
    annotations: dict[str, Any] = Field(default_factory=dict)
    """For MCP: the server's hints as they were reviewed."""


class Webhook(Model):
    signature: Literal["github", "gitea", "zammad", "slack", "stripe", "standard", "gitlab", "hmac-sha1", "hmac-sha256"]
    """How deliveries are signed. The key is the system's secret `webhook`."""
    header: str = "X-Hub-Signature"
    """For hmac-sha1 and hmac-sha256: the header that holds the signature."""


class Poll(Model):
    action: str
    """A read-only action of this plugin."""
    params: dict[str, Any] = Field(default_factory=dict)
    every: Duration = 60
    items: OverDelivery = None
    """CEL over `body`, the action's result, giving a list. Each item is then the `body` of one event."""


class EventEntry(Model):
    description: str = ""
    when: OverDelivery = None
    """CEL over `body`, `headers` (lower-case names) and the system's `options`."""
    title: OverDelivery = None
    id: OverDelivery = None
    """Events with the same id wake an agent once. By default it is a digest of the signed content."""
    select: OverDelivery = None
    """Gives the wake-up's payload in place of the whole body."""
    poll: Poll | None = None


class Option(Model):
    description: str = ""
    default: str | None = None
    """Without one, every system must give a value."""
    url: bool = False
    """The value is a second address that gets the credential, so secrets are bound to it too."""


class PluginFile(Handling):
    """What a kind of target system can do."""

    title: str = ""
    description: str = ""
    """What these actions are for. It goes into the agent's prompt."""
    protocol: Literal["http", "mcp", "python"] = "http"
    auth: Auth = Field(default_factory=lambda: Auth(type="none"))
    probe: str = ""
    """The action that tests the connection."""
    chat_format: Literal["openai", "anthropic"] | None = None
    """For a model's API: the format that its `chat` action speaks."""
    options: dict[str, Option] = Field(default_factory=dict)
    """What each system may set, such as the name of the account that its credential belongs to."""
    actions: dict[MemberName, ActionEntry] = Field(default_factory=dict)
    webhook: Webhook | None = None
    events: dict[MemberName, EventEntry] = Field(default_factory=dict)
