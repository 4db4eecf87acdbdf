"""Replaying recorded calls under a config that exists only in somebody's checkout."""

import time
from typing import Any

from pydantic import Base64Bytes

from remit.git.trees import ChangedFiles
from remit.policy.people import Operator
from remit.proposals.replay import replay
from remit.reconciler.loading import require_policy
from remit.server.controller import Controller
from remit.server.routing import route
from remit.text import parse_since


@route("POST", "/v1/replay", "operator")
async def replay_change(
    controller: Controller,
    operator: Operator,
    base: dict[str, Base64Bytes | None],
    head: dict[str, Base64Bytes | None],
    since: str = "30d",
) -> dict[str, Any]:
    """Calls that `head` decides otherwise than `base`. Each gives files to lay over the active commit."""
    active, start = controller.reconciler.deployment.commit, parse_since(since, time.time())
    await controller.store.flush()

    def run(db: Any) -> dict[str, Any]:
        old, new = (require_policy(ChangedFiles(controller.mirror.files(active), files)) for files in (base, head))
        return replay(db, old, new, start, None if operator.sees_all else operator.agents)

    return await controller.store.read(run)
