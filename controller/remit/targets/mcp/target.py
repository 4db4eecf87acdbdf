"""Calling a tool: only as it was reviewed, and at most once."""

import asyncio
import base64
import binascii
import contextlib
import re
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from pydantic_core import to_json

from remit.config.snapshot import Action, System
from remit.limits import LIMITS
from remit.secrets.redaction import Redactor
from remit.targets.credentials import Credentials
from remit.targets.mcp.attempts import Attempt, Trouble
from remit.targets.mcp.link import Link
from remit.targets.mcp.pins import differences
from remit.targets.results import as_json, shape, too_large
from remit.targets.target import Answer, Target, cut_off, not_reached
from remit.text import plural

if TYPE_CHECKING:
    from remit.targets.mcp.session import Refusal

_NO_SESSION = re.compile(
    r"\b(no|no valid|invalid|unknown|missing) (mcp-)?session|\bsession\b.{0,50}(not found|unknown|terminated)",
    re.IGNORECASE,
)


class McpTarget(Target):
    """It outlives changes to the plugin's actions, so accepting a tool does not restart the server."""

    def __init__(self, system: System, env: dict[str, str], credentials: Credentials) -> None:
        self.link = Link(system, env, credentials)
        self._name = system.name
        self._renews = system.plugin.auth.type == "oauth2"
        self._credentials = credentials
        self._verdicts: WeakKeyDictionary[Action, tuple[object, str]] = WeakKeyDictionary()

    def start(self) -> None:
        self.link.start()

    async def close(self) -> None:
        await self.link.close()
        await self._credentials.close()

    def withholds(self, action: Action) -> str:
        tools = self.link.tools
        if tools is None:
            return ""
        if action not in self._verdicts or self._verdicts[action][0] is not tools:
            reason = "the server no longer offers this tool"
            if tool := tools.get(_tool_name(action)):
                changed = " and ".join(differences(action.operation.spec, tool))
                reason = changed and f"the server changed its {changed} since it was reviewed"
            self._verdicts[action] = tools, reason
        return self._verdicts[action][1]

    async def list_now(self) -> dict[str, dict[str, Any]]:
        """Raises `Trouble`."""
        self.link.doubt()
        await self.link.session()
        return self.link.tools or {}

    async def test_connection(self) -> Answer:
        try:
            return Answer("ok", f"{self._name} offers {plural(len(await self.list_now()), 'tool')}.")
        except Trouble as trouble:
            return self._unreached(trouble)

    async def send(self, action: Action, params: dict[str, Any], prepared: Any) -> Answer:
        seconds = action.operation.spec.timeout
        attempts = [Attempt(seconds)]
        try:
            async with asyncio.timeout(seconds):
                answer, may_repeat = await self._try(action, params, attempts[-1])
                if may_repeat:
                    attempts.append(Attempt(seconds))
                    answer, _ = await self._try(action, params, attempts[-1])
                return answer
        except TimeoutError:
            if attempts[-1].sent:
                return cut_off(action, f"no answer came within {seconds:g} s")
            return self._unreached(Trouble(self.link.trouble or f"it was not ready within {seconds:g} s"))

    async def _try(self, action: Action, params: dict[str, Any], attempt: Attempt) -> tuple[Answer, bool]:
        """The answer, and whether the server certainly did nothing and may do better on a new connection."""
        try:
            session = await self.link.session()
        except Trouble as trouble:
            return self._unreached(trouble), self._renews and trouble.http_status == 401
        if reason := self.withholds(action):
            return not_reached(f"{action.name} is withheld: {reason}. A person has been told.", "unavailable"), False
        from remit.targets.mcp.session import Refusal

        try:
            return self._result(action, params, await session.call(_tool_name(action), params, attempt)), False
        except Trouble as trouble:
            if attempt.too_large:
                limit = f"its answer was too large to read; {LIMITS.describe('response_bytes')}"
                return too_large(action, succeeded=False) if action.read_only else cut_off(action, limit), False
            self.link.doubt()
            cause = self._credentials.redactor.scrub_text(str(trouble))
            return (cut_off(action, cause), False) if attempt.sent else (self._unreached(Trouble(cause)), True)
        except Refusal as refusal:
            self.link.doubt()
            return self._refused(action, refusal, attempt)

    def _refused(self, action: Action, refusal: "Refusal", attempt: Attempt) -> tuple[Answer, bool]:
        status, said = attempt.http_status, self._credentials.redactor.scrub_text(str(refusal))[:2000]
        # The specification says 404 for a session that is gone, and many servers say 400.
        # Some give a tool's own errors these statuses too, and that tool has run.
        says_so, blames_call = bool(_NO_SESSION.search(said)), refusal.about_the_call
        lost = (says_so or not blames_call) if status == 404 else status == 400 and says_so and not blames_call
        if attempt.had_session and lost:
            return self._unreached(Trouble("it keeps losing the session", status)), True
        if status in (502, 504) and not action.read_only:
            return cut_off(action, f"a gateway in front of it got no answer ({status})"), False
        more = {"target_status": status} if status >= 300 else None
        answer = Answer("failed", f"{self._name} answered {status if more else 'with an error'}: {said}", more=more)
        return answer, self._renews and status == 401 and action.read_only

    def _unreached(self, trouble: Trouble) -> Answer:
        answer = not_reached(f"{self._name} was not reached: {trouble}.")
        answer.more = {"target_status": trouble.http_status} if trouble.http_status else None
        return answer

    def _result(self, action: Action, params: dict[str, Any], whole: dict[str, Any]) -> Answer:
        if whole.pop("resultType", "complete") != "complete":
            return Answer("failed", f"{self._name} asked for more input, which Remit does not pass on.")
        # These keys describe the hop that ends here.
        meta = whole.pop("_meta", None) or {}
        if meta := {key: value for key, value in meta.items() if not key.startswith("io.modelcontextprotocol/")}:
            whole["_meta"] = meta
        redactor = self._credentials.redactor
        for block in whole.get("content", ()):
            _scrub_binary(block, "data", redactor)
            _scrub_binary(block.get("resource"), "blob", redactor)
        value, result = as_json(to_json(whole, inf_nan_mode="null"), "application/json", redactor)
        succeeded = not whole.get("isError")
        limit = None if "max_result" in action.operation.spec.model_fields_set else 2 * LIMITS.response_bytes
        answer = shape(action, params, value, result, succeeded=succeeded, limit=limit)
        answer.is_tool_result = answer.result is result and succeeded == (answer.status == "ok")
        return answer


def _tool_name(action: Action) -> str:
    return action.operation.spec.tool or action.operation.name


def _scrub_binary(holder: Any, key: str, redactor: Redactor) -> None:
    """Redact the bytes themselves, so that what is left is still base64."""
    if isinstance(holder, dict) and isinstance(holder.get(key), str):
        with contextlib.suppress(binascii.Error, ValueError):
            data = base64.b64decode(holder[key])
            if (scrubbed := redactor.scrub_bytes(data)) is not data:
                holder[key] = base64.b64encode(scrubbed).decode()
