"""Local servers that speak each vendor's chat format, and refuse a request that its API would refuse."""

import json
import re
from dataclasses import dataclass, field

from remit.bundled import bundled
from tests.support.target import Target

API_KEY = "sk-canary-model-4f9a1c7e"
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass
class Says:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a tool's name and its arguments."""
    cut_short: bool = False
    refuses: bool = False
    tokens: int = 100


class Vendor(Target):
    """`script` holds what the model does next: a `Says`, or a reply as `Target` takes them."""

    def __init__(self):
        super().__init__()
        self.script = []
        self.respond = self._respond

    def install(self, world):
        manifest = (bundled("catalogue") / self.name / "1.0.0.yaml").read_bytes()
        system = {"plugin": self.name, "url": self.url + self.base}
        world.write({f"plugins/{self.name}.yaml": manifest, "systems/llm.yaml": system})
        world.deposit("llm", "token", API_KEY, self.url)

    def _respond(self, request):
        try:
            self.check(request, request.json)
        except (AssertionError, LookupError, ValueError) as fault:
            return self.error(400, "invalid_request_error", repr(fault))
        step = self.script.pop(0)
        return self.spell(step, len(self.requests)) if isinstance(step, Says) else step


class OpenAi(Vendor):
    name, base = "openai", "/v1"

    def check(self, request, body):
        assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {API_KEY}")
        for tool in body["tools"]:
            assert tool["type"] == "function" and _TOOL_NAME.fullmatch(tool["function"]["name"])
            assert tool["function"]["parameters"]["type"] == "object" and "properties" in tool["function"]["parameters"]
        unanswered = []
        for message in body["messages"]:
            if message["role"] == "tool":
                assert isinstance(message["content"], str)
                unanswered.remove(message["tool_call_id"])
            else:
                assert not unanswered and message["role"] in ("system", "user", "assistant")
                unanswered = [call["id"] for call in message.get("tool_calls", ())]
                for call in message.get("tool_calls", ()):
                    json.loads(call["function"]["arguments"])
        assert not unanswered

    def spell(self, says, number):
        calls = [
            {"id": f"call_{number}_{index}", "type": "function", "function": {"name": name, "arguments": written}}
            for index, (name, arguments) in enumerate(says.calls)
            for written in [arguments if isinstance(arguments, str) else json.dumps(arguments)]
        ]
        message = {"role": "assistant", "content": says.text or None, "refusal": "No." if says.refuses else None}
        reason = "length" if says.cut_short else "tool_calls" if calls else "stop"
        choice = {"index": 0, "message": message | ({"tool_calls": calls} if calls else {}), "finish_reason": reason}
        usage = {"prompt_tokens": says.tokens - 10, "completion_tokens": 10, "total_tokens": says.tokens}
        return {"id": f"chatcmpl-{number}", "object": "chat.completion", "choices": [choice], "usage": usage}

    def error(self, status, kind, message="Something is wrong.", headers=None):
        return status, {"error": {"message": message, "type": kind, "param": None, "code": kind}}, headers or {}

    def last_results(self):
        return [message["content"] for message in self.requests[-1].json["messages"] if message["role"] == "tool"]


class Anthropic(Vendor):
    name, base = "anthropic", ""

    def check(self, request, body):
        assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", API_KEY)
        assert request.headers["anthropic-version"] and body["max_tokens"] > 0 and isinstance(body["system"], str)
        for tool in body["tools"]:
            assert _TOOL_NAME.fullmatch(tool["name"]) and tool["input_schema"]["type"] == "object"
        unanswered = []
        for turn, message in enumerate(body["messages"]):
            assert message["role"] == ("user", "assistant")[turn % 2] and message["content"]
            blocks = [] if isinstance(message["content"], str) else message["content"]
            assert [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"] == unanswered
            unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
        assert not unanswered

    def spell(self, says, number):
        blocks = [{"type": "text", "text": says.text}] if says.text else []
        blocks += [
            {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": arguments}
            for index, (name, arguments) in enumerate(says.calls)
        ]
        reason = "max_tokens" if says.cut_short else "tool_use" if says.calls else "end_turn"
        usage = {"input_tokens": says.tokens - 10, "output_tokens": 10}
        ending = {"stop_reason": "refusal" if says.refuses else reason, "usage": usage}
        return {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": blocks} | ending

    def error(self, status, kind, message="Something is wrong.", headers=None):
        return status, {"type": "error", "error": {"type": kind, "message": message}}, headers or {}

    def last_results(self):
        later = [message["content"] for message in self.requests[-1].json["messages"][2::2]]
        return [block["content"] for blocks in later for block in blocks]
