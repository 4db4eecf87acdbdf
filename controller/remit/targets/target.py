"""What the gateway needs of any target, and the answer that comes back."""

import asyncio
from dataclasses import dataclass
from typing import Any

import orjson

from remit.config.snapshot import Action

HTTP_STATUS = {
    "ok": 200,
    "parked": 202,
    "denied": 403,
    "rejected": 403,
    "paused": 403,
    "too_large": 413,
    "invalid": 422,
    "limited": 429,
    "failed": 502,
    "unavailable": 503,
    "unknown": 504,
}


@dataclass(slots=True)
class Answer:
    status: str
    message: str
    result: bytes | None = None
    """JSON, already redacted."""
    more: dict[str, Any] | None = None
    """Further fields, such as `approval` or `target_status`."""
    reached: bool = True
    """False only when it is certain that nothing reached the target. The approval is then not spent."""
    usage: Any = None
    is_tool_result: bool = False
    """`result` is an MCP server's own result, which MCP clients get as it is."""
    replayed: bool = False
    """This is the recorded answer to an earlier call with the same Idempotency-Key."""

    def to_json(self) -> bytes:
        body: dict[str, Any] = {"status": self.status, "message": self.message}
        if self.result is not None:
            body["result"] = orjson.Fragment(self.result)
        return orjson.dumps(body | self.more if self.more else body)


def not_reached(message: str, status: str = "failed") -> Answer:
    return Answer(status, message, reached=False)


def cut_off(action: Action, cause: str) -> Answer:
    advice = "It only reads, so you can try again." if action.read_only else "Check whether it took effect first."
    return Answer("unknown", f"The call was sent to {action.system.name}, but {cause}. {advice}")


class Target:
    """One system, holding its credentials. Whatever leaves it is already redacted."""

    obstacle = ""
    """Why it cannot take calls now. Empty when it is ready."""

    calls = 0
    """How many calls hold this target now."""

    async def send(self, action: Action, params: dict[str, Any], prepared: Any) -> Answer:
        """Perform the call at most once. `prepared` is the `Request` for an HTTP action."""
        raise NotImplementedError

    def start(self) -> None:
        """Its commit is active, so begin any work of its own. This is called again for each later commit."""

    def withholds(self, action: Action) -> str:
        """Why this one action is neither listed nor sent now. Empty if it is on offer."""
        return ""

    async def test_connection(self) -> Answer:
        """For a plugin with no `probe`: reach the system, changing nothing. The message says what that proves."""
        return not_reached(f"The system is not ready: {self.obstacle}", "unavailable")

    async def retire(self) -> None:
        """Close once the calls that began under an earlier commit have ended."""
        while self.calls:
            await asyncio.sleep(0.1)
        await self.close()

    async def close(self) -> None:
        """Let go of connections and processes."""


class NotReady(Target):
    def __init__(self, obstacle: str) -> None:
        self.obstacle = obstacle
