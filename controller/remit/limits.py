"""Every limit, with its unit. `REMIT_LIMIT_<NAME>` in the environment overrides one."""

import os
from dataclasses import dataclass, fields

from remit.errors import Invalid


@dataclass(frozen=True, slots=True)
class Limits:
    request_bytes: int = 4 * 2**20
    json_depth: int = 64
    response_bytes: int = 32 * 2**20
    config_file_bytes: int = 4 * 2**20
    yaml_alias_nodes: int = 100_000
    expression_characters: int = 4_000
    pending_approvals: int = 1_000
    pending_decisions: int = 1_000
    open_proposals: int = 1_000
    open_reports: int = 1_000
    wait_seconds: int = 300
    connect_seconds: int = 10
    git_seconds: int = 120
    drain_seconds: int = 35
    database_seconds: int = 5
    replica_grace_seconds: int = 30
    forge_seconds: int = 30
    catalogue_seconds: int = 30
    key_seconds: int = 30
    token_seconds: int = 20
    identity_seconds: int = 10
    key_set_seconds: int = 300
    key_set_outage_seconds: int = 86_400
    sign_in_seconds: int = 600
    sign_in_link_seconds: int = 900
    session_seconds: int = 7 * 86_400
    mcp_start_seconds: int = 60
    mcp_trust_seconds: int = 10
    mcp_relist_seconds: int = 60
    mcp_tools: int = 5_000
    redirects: int = 5
    webhook_skew_seconds: int = 300
    lease_seconds: int = 86_400
    wakeup_failures: int = 5
    wakeup_payload_days: int = 30
    tally_entries: int = 20_000
    model_reply_tokens: int = 4_096
    tool_result_characters: int = 100_000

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
