"""Ask the model, run the calls that it wants, and go on until it is done or a bound is reached.

The model is one more target system, so the loop holds no key and every turn is in the record.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from time import sleep
from typing import Any

from remit.client.connection import Connection
from remit.doctor.loop.chats import CHATS, Chat, Reply, ToolCall, ToolResult
from remit.errors import Invalid
from remit.limits import LIMITS
from remit.text import plural

_RETRY_PAUSES = (0.5, 2.0, 8.0, 30.0)
_LONGEST_PAUSE = 60.0
_PASSING_STATUSES = frozenset({408, 409, 429, 500, 502, 503, 504, 529})
# These come with a 429 too, and waiting does not help.
_OUT_OF_MONEY = ("insufficient_quota", "credit_balance_exhausted", "enforced_spend_limit_reached")
_CHARACTERS_PER_TOKEN = 4

OnCall = Callable[[str, str, dict[str, Any]], None]
"""Told of each call that the model makes: the action, its parameters as JSON, and the answer."""


@dataclass(frozen=True)
class Outcome:
    finished: bool
    """Whether the model ended its turn by itself."""
    summary: str
    """Its last words, or why it was stopped. It is outside text."""
    turns: int = 0
    tokens: int = 0


class _Stop(Exception):
    """The run cannot go on."""


def run_loop(connection: Connection, task: str, on_call: OnCall = lambda *call: None) -> Outcome:
    """Work on the task as the agent whose token this is. Raises `RemitError` if it has no model, or Remit is away."""
    run = _Run(connection, task, on_call)
    try:
        finished, summary = True, run.to_the_end()
    except _Stop as reason:
        finished, summary = False, str(reason)
    return Outcome(finished, summary, run.turns, run.tokens)


class _Run:
    def __init__(self, connection: Connection, task: str, on_call: OnCall) -> None:
        me = connection.get("/v1/me")
        if not (model := me["model"]):
            raise Invalid(f"{me['agent']} has no model; add `model: {{system: ..., name: ...}}` to its file")
        if model["chat_format"] not in CHATS:
            raise Invalid(f"the plugin of {model['system']} has no `chat_format`; set it to {' or '.join(CHATS)}")
        self._connection = connection
        self._on_call = on_call
        self._model = model
        self._chat_action = f"{model['system']}.chat"
        actions = [each for each in connection.get("/v1/actions")["actions"] if each["name"] != self._chat_action]
        self._action_of = {action["tool"]: action["name"] for action in actions}
        self._chat: Chat = CHATS[model["chat_format"]](model["name"], me["prompt"], task, actions)
        self.turns = self.tokens = 0

    def to_the_end(self) -> str:
        while self.turns < self._model["max_turns"]:
            reply = self._next_reply()
            if reply.refused:
                raise _Stop(f"The model refused. {reply.text}".strip())
            if reply.cut_short:  # A call in it may lack its last values, so none is run.
                raise _Stop(f"The model's reply was cut short after {plural(self.tokens, 'token')} in this run.")
            if not reply.calls:
                return reply.text.strip()
            self._chat.tell([self._perform(call) for call in reply.calls])
        raise _Stop(f"Stopped after {plural(self.turns, 'turn')}; raise `model.max_turns` if it needs more.")

    def _next_reply(self) -> Reply:
        asked = _estimate(self._chat.request(1))
        room = self._model["max_tokens"] - self.tokens - asked
        if room <= 0:
            spent = plural(self.tokens, "token")
            raise _Stop(f"Stopped after {spent}, since the next turn would pass `model.max_tokens`.")
        body = self._ask(min(room, LIMITS.model_reply_tokens))
        self.turns += 1
        try:
            reply = self._chat.hear(body)
        except (LookupError, TypeError, AttributeError):
            system, spelling = self._model["system"], self._model["chat_format"]
            raise _Stop(f"{system} did not answer in the {spelling} format; check its `url` and plugin.") from None
        self.tokens += reply.tokens or asked + _estimate(body)
        return reply

    def _ask(self, reply_tokens: int) -> Any:
        pauses = iter(_RETRY_PAUSES)
        while (answer := self._connection.call(self._chat_action, self._chat.request(reply_tokens)))["status"] != "ok":
            complaint = json.dumps(answer["result"], ensure_ascii=False) if answer.get("result") else ""
            if answer.get("target_status") in (400, 422) and self._chat.adapt_to(complaint):
                continue
            pause = next(pauses, None) if _may_pass(answer, complaint) else None
            if pause is None or (pause := _pause_wanted(answer, pause)) > _LONGEST_PAUSE:
                raise _Stop(
                    f"The model call ended as {answer['status']}: {answer['message']} {complaint[:500]}".strip()
                )
            sleep(pause)
        return answer.get("result")

    def _perform(self, call: ToolCall) -> ToolResult:
        # An unknown tool goes to the gateway too, so that the attempt is in the record.
        action = self._action_of.get(call.tool) or call.tool.replace("__", ".", 1)[:200]
        if action == self._chat_action or not action.strip("."):
            return ToolResult(call, "There is no such tool.", failed=True)
        answer = self._connection.call(action, call.arguments.encode(errors="replace"))
        self._on_call(action, call.arguments, answer)
        if answer["status"] == "paused":
            raise _Stop(answer["message"])
        text = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
        if len(text) > (most := LIMITS.tool_result_characters):
            text = f"{text[:most]}\n[cut: truncated to the first {most:,} of {len(text):,} characters; ask for less]"
        return ToolResult(call, text, failed=answer["status"] not in ("ok", "parked"))


def _may_pass(answer: dict[str, Any], complaint: str) -> bool:
    if answer["status"] == "failed":
        return answer.get("target_status", 503) in _PASSING_STATUSES and not any(map(complaint.count, _OUT_OF_MONEY))
    return answer["status"] in ("limited", "unknown")


def _pause_wanted(answer: dict[str, Any], otherwise: float) -> float:
    try:
        return max(0.0, float(answer.get("retry_after") or answer["headers"]["Retry-After"]))
    except (KeyError, ValueError):
        return otherwise


def _estimate(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False)) // _CHARACTERS_PER_TOKEN
