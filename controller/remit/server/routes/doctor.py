"""Work records, and the Doctor's review."""

from typing import Any

from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route


@route("GET", "/v1/agents/{agent}/record", "operator")
async def work_record(controller: Controller, operator: Operator, agent: str, days: float = 30) -> dict[str, Any]:
    """Counted facts about what the agent did, split by config commit."""
    return await controller.work_records.for_operator(operator, agent, days)


@route("POST", "/v1/doctor/run", "operator")
async def run_doctor(controller: Controller, operator: Operator, agent: str = "") -> dict[str, Any]:
    """One review now, under a token that ends with it. `agent` names the doctor if there are several."""
    return await controller.rounds.run_for(operator, agent)
