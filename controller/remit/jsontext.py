"""JSON from callers, read so that what is validated, shown and sent cannot differ."""

import hashlib
import json
import re
from typing import Any

import orjson

from remit.errors import Invalid
from remit.limits import LIMITS

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_LONG_NUMBER = b"0" * 19
_SURROGATE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)


class JsonSyntaxError(Invalid):
    def __init__(self, error: orjson.JSONDecodeError) -> None:
        super().__init__(f"this is not valid JSON: {error}")
        self.line = error.lineno


def fits_64_bits(integer: int) -> bool:
    return -(2**63) <= integer < 2**64


def canonical(value: object) -> bytes:
    """One spelling for equal values, whatever the order of their keys."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def digest_of(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def read_exact(data: bytes) -> Any:
    """Parse JSON, refusing duplicate keys, integers beyond 64 bits and deep nesting."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise _too_deep() from None
        raise JsonSyntaxError(error) from None
    if data.count(b"{") + data.count(b"[") > LIMITS.json_depth:
        check_depth(value)
    # orjson keeps the last duplicate and rounds big integers. A dropped key takes a colon with it.
    colons_differ = orjson.dumps(value).count(b":") != data.count(b":") or b"\\u003" in data
    if colons_differ or _LONG_NUMBER in data.translate(_DIGITS_AS_ZEROS):
        json.loads(data, object_pairs_hook=_refuse_duplicates, parse_int=_refuse_beyond_64_bits)
    return value


def without_half_characters(data: bytes) -> bytes:
    """A sender that shortens a text can cut an emoji in half, for which parsers refuse the whole document."""
    return _SURROGATE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)


def _too_deep() -> Invalid:
    return Invalid(f"the JSON is nested too deeply; {LIMITS.describe('json_depth')}")


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(LIMITS.json_depth):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent if type(parent) is list else ())
            if type(child) in (dict, list)
        ]
    if level:
        raise _too_deep()


def _refuse_duplicates(pairs: list[tuple[str, object]]) -> None:
    seen = set()
    for key, _ in pairs:
        if key in seen:
            raise Invalid(f"the key {key[:100]!r} appears twice; give it once")
        seen.add(key)


def _refuse_beyond_64_bits(digits: str) -> None:
    if len(digits) > 20 or not fits_64_bits(int(digits)):
        raise Invalid(f"the integer {digits[:40]} does not fit in 64 bits; send it as a string")
