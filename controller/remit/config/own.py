"""Remit's own actions: their manifest, and who may have which."""

from pathlib import Path

MANIFEST = Path(__file__).with_name("own.yaml")


def _named(names: str) -> frozenset[str]:
    return frozenset(f"remit.{name}" for name in names.split())


EVERY_AGENT_HAS = _named("wait_for_approval run_approved report")
WATCHER_HAS = _named("pending_decisions decide")
DOCTOR_ONLY = _named("work_record list_agents read_config read_call read_source search_source")
SELF_SERVICE = _named("create_agent set_config set_permission")
ALWAYS_PARKED = SELF_SERVICE | _named("read_call")
REPORT_EVENT = "remit.report"
