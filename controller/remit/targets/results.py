"""From what a target returned to the agent's result: redacted first, then judged, selected and cut."""

import base64
import logging
from collections.abc import Callable, Mapping
from email.message import Message
from typing import Any

import orjson

from remit.config.expressions import EvaluationError, Expression
from remit.config.snapshot import Action
from remit.jsontext import without_half_characters
from remit.limits import LIMITS
from remit.secrets.redaction import Redactor
from remit.targets.target import Answer

log = logging.getLogger(__name__)


def as_json(body: bytes, content_type: str, redactor: Redactor) -> tuple[Any, bytes]:
    """The redacted body as a value and as JSON: parsed if it is JSON, else text, else base64."""
    if not body:
        return None, b"null"
    value: Any
    if ("json" in content_type or body[0] in b"{[") and (parsed := _parsed(body, redactor)):
        return parsed
    header = Message()
    header["Content-Type"] = content_type
    charset = header.get_content_charset("utf-8")
    try:
        data = _in_utf8(body, charset)
        # The bytes may not be in the encoding that they were read in.
        if (data != body or 0 in body) and (scrubbed := redactor.scrub_bytes(body)) is not body:
            data = _in_utf8(scrubbed, charset)
    except (ValueError, LookupError):
        value = {
            "content_type": redactor.scrub_text(content_type),
            "base64": base64.b64encode(redactor.scrub_bytes(body)).decode(),
        }
    else:
        if "json" in content_type and (parsed := _parsed(without_half_characters(data), redactor)):
            return parsed
        value = redactor.scrub(data).decode(errors="replace")
    return value, orjson.dumps(value)


def _in_utf8(body: bytes, charset: str) -> bytes:
    return body.decode(charset).removeprefix("\ufeff").encode()


def _parsed(body: bytes, redactor: Redactor) -> tuple[Any, bytes] | None:
    """None if it is not JSON, or is nested too deeply to be redacted as JSON."""
    data = body.removeprefix(b"\xef\xbb\xbf")
    try:
        value = orjson.loads(data)
        if redactor.scrub(data) is data:
            return value, data
        value = redactor.scrub_value(value)
        return value, orjson.dumps(value)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError, RecursionError):
        return None


def shape(
    action: Action,
    params: dict[str, Any],
    value: Any,
    result: bytes,
    *,
    succeeded: bool,
    status: int = 0,
    headers: Callable[[], Mapping[str, str]] = dict,
    limit: int | None = None,
) -> Answer:
    """Apply `failed_when`, `usage`, `select` and `max_result` to a redacted `value`, whose JSON is `result`."""
    spec, system = action.operation.spec, action.system.name
    answer = Answer("ok", "Done.")
    if not succeeded:
        answer = Answer("failed", f"{system} answered {status}." if status else f"{system} reported an error.")
    elif spec.failed_when or spec.usage or spec.select:
        expressions = filter(None, (spec.failed_when, spec.usage, spec.select))
        wants_headers = any("headers" in expression.variables for expression in expressions)
        scope = {"body": value, "status": status, "params": params, "headers": headers() if wants_headers else {}}
        if _evaluate(action, spec.failed_when, scope) == b"true":
            answer = Answer("failed", f"{system} reported an error.")
        else:
            answer.usage = orjson.loads(_evaluate(action, spec.usage, scope) or b"null")
            result = _evaluate(action, spec.select, scope) or result
    if answer.status == "failed" and status:
        answer.more = {"target_status": status}
    limit = limit or spec.max_result
    answer.result = result if len(result) <= limit else _cut(result, limit, answer)
    return answer


def too_large(action: Action, *, succeeded: bool, status: int = 0) -> Answer:
    """For a response past the limit. A write that succeeded must not look failed, or it would be repeated."""
    message = f"The response was too large and is left out; {LIMITS.describe('response_bytes')}."
    if succeeded and not action.read_only:
        return Answer("ok", f"Done. {message}", b"null")
    return Answer("failed", message, more={"target_status": status} if status else None)


def _evaluate(action: Action, expression: Expression | None, scope: dict[str, Any]) -> bytes | None:
    if expression is None:
        return None
    try:
        return orjson.dumps(expression.evaluate(scope), option=orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS)
    except (EvaluationError, TypeError) as error:
        # The call has happened. The whole response serves the agent better than an error that invites a retry.
        log.debug("an expression of %s does not fit the response: %s", action.name, error)
        return None


def _cut(result: bytes, limit: int, answer: Answer) -> bytes:
    text = orjson.loads(result).encode() if result.startswith(b'"') else result
    if len(text) <= limit:
        return result
    answer.more = (answer.more or {}) | {"truncated": True}
    marker = f"\n[cut: truncated to the first {limit:,} of {len(text):,} bytes; ask for less]"
    return orjson.dumps(text[:limit].decode(errors="ignore") + marker)
