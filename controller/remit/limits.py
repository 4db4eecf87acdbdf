"""Every limit, with its unit. `REMIT_LIMIT_<NAME>` in the environment overrides one."""

import os
from dataclasses import dataclass, fields
from typing import Annotated

from remit.errors import Invalid


@dataclass(frozen=True, slots=True)
class Limits:
    request_bytes: Annotated[int, "One request's body"] = 4 * 2**20
    json_depth: Annotated[int, "Nesting, in JSON and YAML"] = 64
    response_bytes: Annotated[int, "A target's response, after decompression"] = 32 * 2**20
    config_file_bytes: Annotated[int, "One config or catalogue file"] = 4 * 2**20
    yaml_alias_nodes: Annotated[int, "Values that a file's aliases expand to"] = 100_000
    expression_characters: Annotated[int, "One CEL expression"] = 4_000
    pending_approvals: Annotated[int, "Calls of one agent that wait for a person"] = 1_000
    pending_decisions: Annotated[int, "Unanswered autopilot entries of one agent"] = 1_000
    open_proposals: Annotated[int, "Open proposals of one author"] = 1_000
    decided_branch_seconds: Annotated[int, "Keeping a decided proposal's branch"] = 7 * 86_400
    open_reports: Annotated[int, "Open reports of one agent"] = 1_000
    wait_seconds: Annotated[int, "One long poll"] = 300
    connect_seconds: Annotated[int, "Connecting to a target"] = 10
    git_seconds: Annotated[int, "One git command"] = 120
    drain_seconds: Annotated[int, "Calls in flight, after SIGTERM"] = 35
    database_seconds: Annotated[int, "An answer from PostgreSQL"] = 5
    replica_grace_seconds: Annotated[int, "A replica's absence, before its calls count as unknown"] = 30
    forge_seconds: Annotated[int, "An answer from the forge"] = 30
    catalogue_seconds: Annotated[int, "A download from a catalogue"] = 30
    key_seconds: Annotated[int, "A program that handles keys, such as sops"] = 30
    token_seconds: Annotated[int, "An answer from an OAuth token URL"] = 20
    identity_seconds: Annotated[int, "An answer from an identity provider"] = 10
    key_set_seconds: Annotated[int, "The age of an issuer's keys, before they are fetched again"] = 300
    key_set_outage_seconds: Annotated[int, "Their age while the issuer is away"] = 86_400
    sign_in_seconds: Annotated[int, "Finishing a company sign-in"] = 600
    sign_in_link_seconds: Annotated[int, "Using a one-time console link"] = 900
    page_entries: Annotated[int, "Entries of the record that one query scans at a time"] = 200_000
    session_seconds: Annotated[int, "A console session"] = 7 * 86_400
    mcp_start_seconds: Annotated[int, "Starting an MCP server, and one listing"] = 60
    mcp_trust_seconds: Annotated[int, "The age of the listing that an MCP call relies on"] = 10
    mcp_relist_seconds: Annotated[int, "The time between listings, and between reconnects"] = 60
    mcp_tools: Annotated[int, "The tools of one MCP server"] = 5_000
    redirects: Annotated[int, "Redirects that one read follows"] = 5
    webhook_skew_seconds: Annotated[int, "The age of a webhook's signed time"] = 300
    lease_seconds: Annotated[int, "One lease on a wake-up"] = 86_400
    wakeup_failures: Annotated[int, "Failed runs of one wake-up, before an alert"] = 5
    wakeup_payload_days: Annotated[int, "Keeping a finished wake-up's payload"] = 30
    tally_entries: Annotated[int, "Entries that are counted at a time for work records"] = 20_000
    model_reply_tokens: Annotated[int, "One reply in the built-in model loop"] = 4_096
    tool_result_characters: Annotated[int, "One tool result in that loop"] = 100_000

    def describe(self, name: str) -> str:
        """The limit and how to change it, for the end of a refusal."""
        return f"the limit is {getattr(self, name):,} ({_variable(name)})"


def _variable(name: str) -> str:
    return f"REMIT_LIMIT_{name.upper()}"


def _from_environment() -> Limits:
    chosen = {}
    for field in fields(Limits):
        if text := os.environ.get(_variable(field.name)):
            if not text.isdecimal() or int(text) == 0:
                raise Invalid(f"{_variable(field.name)} is {text!r}; set it to a whole number above 0")
            chosen[field.name] = int(text)
    return Limits(**chosen)


LIMITS = _from_environment()
