"""The files under `systems/`."""

from typing import Annotated

from pydantic import Field

from remit.config.fields import Model, Url, WebUrl


class SystemFile(Model):
    """One installation of a plugin."""

    plugin: str
    title: str = ""
    url: Url | None = None
    """Where the system is. An action's path is appended to it."""
    command: Annotated[list[str], Field(min_length=1)] | None = None
    """In place of `url`: an MCP server on stdio. It starts once an admin has approved it."""
    env: dict[str, str] = Field(default_factory=dict)
    """The command's environment. `{token}` stands for the secret of that name."""
    owner: str = ""
    """The operator who hears of this system's faults."""
    enabled: bool = True
    ca_file: str = ""
    """A PEM file in the repository, for a private certificate authority."""
    token_url: WebUrl | None = None
    """Where an oauth2 plugin gets its tokens."""
    options: dict[str, str] = Field(default_factory=dict)
    """Values for the options that the plugin declares."""
