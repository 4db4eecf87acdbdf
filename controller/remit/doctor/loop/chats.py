"""One conversation, spelt as each vendor's chat API wants it."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

_LARGEST_BOUND = 500


@dataclass(frozen=True)
class ToolCall:
    id: str
    tool: str
    arguments: str
    """JSON as the model wrote it. The gateway says what is wrong with it."""


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str
    failed: bool


@dataclass(frozen=True)
class Reply:
    text: str
    calls: list[ToolCall]
    tokens: int
    """In and out, or 0 if the server does not say."""
    cut_short: bool = False
    refused: bool = False


class Chat(ABC):
    def __init__(self, model: str, prompt: str, task: str, actions: list[dict[str, Any]]) -> None:
        self._model = model
        self._prompt = prompt
        self._actions = actions
        self._messages: list[dict[str, Any]] = [{"role": "user", "content": task}]

    @abstractmethod
    def request(self, reply_tokens: int) -> dict[str, Any]:
        """The parameters of the next `chat` call."""

    @abstractmethod
    def hear(self, body: Any) -> Reply:
        """Add the model's answer. One in another format raises `LookupError`, `TypeError` or `AttributeError`."""

    @abstractmethod
    def tell(self, results: list[ToolResult]) -> None:
        """Add the results of the calls that the model asked for."""

    def adapt_to(self, complaint: str) -> bool:
        """Whether the server's complaint was about a spelling that the next request avoids."""
        return False


class OpenAiChat(Chat):
    _length_key = "max_completion_tokens"

    def request(self, reply_tokens: int) -> dict[str, Any]:
        messages = [{"role": "system", "content": self._prompt}, *self._messages]
        tools = [{"type": "function", "function": _tool(action, "parameters")} for action in self._actions]
        return {"model": self._model, "messages": messages, "tools": tools, self._length_key: reply_tokens}

    def hear(self, body: Any) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, calls = choice["message"], []
        for number, asked in enumerate(message.get("tool_calls") or ()):
            # Local servers may leave out the id, or give the arguments already parsed.
            asked["id"] = asked.get("id") or f"call_{len(self._messages)}_{number}"
            written = asked["function"].get("arguments") or "{}"
            arguments = written if isinstance(written, str) else json.dumps(written)
            calls.append(ToolCall(asked["id"], str(asked["function"]["name"]), arguments))
            # Some parse the history, and fail on their own model's broken JSON.
            asked["function"]["arguments"] = arguments if _is_json(arguments) else "{}"
        self._messages.append({key: value for key, value in message.items() if value} | {"role": "assistant"})
        content = message.get("content") or message.get("refusal") or ""
        return Reply(
            content if isinstance(content, str) else _text_of(content),
            calls,
            _total(usage, "prompt_tokens", "completion_tokens"),
            cut_short=choice.get("finish_reason") == "length",
            refused=choice.get("finish_reason") == "content_filter" or bool(message.get("refusal")),
        )

    def tell(self, results: list[ToolResult]) -> None:
        self._messages += [{"role": "tool", "tool_call_id": each.call.id, "content": each.text} for each in results]

    def adapt_to(self, complaint: str) -> bool:
        if self._length_key == "max_tokens" or self._length_key not in complaint:
            return False
        self._length_key = "max_tokens"
        return True


class AnthropicChat(Chat):
    def request(self, reply_tokens: int) -> dict[str, Any]:
        tools = [_tool(action, "input_schema") for action in self._actions]
        shared = {"model": self._model, "system": self._prompt, "tools": tools}
        return shared | {"messages": self._messages, "max_tokens": reply_tokens}

    def hear(self, body: Any) -> Reply:
        blocks, ending = body["content"], body.get("stop_reason")
        uses = [block for block in blocks if block["type"] == "tool_use"]
        self._messages.append({"role": "assistant", "content": blocks})
        counted = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
        return Reply(
            _text_of(blocks),
            [ToolCall(use["id"], str(use["name"]), json.dumps(use["input"])) for use in uses],
            _total(body.get("usage") or {}, *counted),
            cut_short=ending in ("max_tokens", "model_context_window_exceeded"),
            refused=ending == "refusal",
        )

    def tell(self, results: list[ToolResult]) -> None:
        blocks = [
            {"type": "tool_result", "tool_use_id": each.call.id, "content": each.text, "is_error": each.failed}
            for each in results
        ]
        self._messages.append({"role": "user", "content": blocks})


CHATS: dict[str, type[Chat]] = {"openai": OpenAiChat, "anthropic": AnthropicChat}


def _tool(action: dict[str, Any], schema_key: str) -> dict[str, Any]:
    # Both vendors refuse alternatives at a schema's top. The gateway still checks the whole schema.
    schema = {key: value for key, value in action["input_schema"].items() if key not in ("oneOf", "anyOf", "allOf")}
    schema = {"properties": {}} | _without_large_bounds(schema) | {"type": "object"}
    return {"name": action["tool"], "description": action["description"], schema_key: schema}


def _without_large_bounds(schema: Any) -> Any:
    """llama.cpp turns the schemas into a grammar, and gives up on all of it at a length in the thousands."""
    if isinstance(schema, list):
        return [_without_large_bounds(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_large_bounds(value)
        for key, value in schema.items()
        if not (key in ("maxLength", "maxItems") and isinstance(value, int) and value > _LARGEST_BOUND)
    }


def _text_of(blocks: list[dict[str, Any]]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


def _total(usage: dict[str, Any], *keys: str) -> int:
    return sum(count for key in keys if isinstance(count := usage.get(key), int) and count > 0)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
