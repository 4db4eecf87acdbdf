"""A secret is found in whatever encoding a target echoes it, whatever the target says of that encoding."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.secrets.redaction import REDACTED, Redactor
from remit.targets.results import as_json
from tests.support.world import SECRET

WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
UMLAUTS = "Grüße-aus-Köln-77"
REDACTOR = Redactor([SECRET, UMLAUTS])


def bytes_returned(body, content_type):
    value, result = as_json(body, content_type, REDACTOR)
    assert json.loads(result) == value
    return base64.b64decode(value["base64"]) if isinstance(value, dict) else value.encode()


@pytest.mark.parametrize("encoding", WIDE)
@pytest.mark.parametrize("content_type", ["", "application/json", "application/octet-stream"])
def test_wide_text_with_no_declared_charset_loses_the_secret_and_nothing_else(encoding, content_type):
    for echo in (SECRET, UMLAUTS, quote(SECRET, safe=""), SECRET.replace("/", "\\/"), SECRET.encode().hex()):
        returned = bytes_returned(f'{{"key": "{echo}"}}'.encode(encoding), content_type)
        assert returned.decode(encoding) == f'{{"key": "{REDACTED}"}}'


@given(st.binary(max_size=9), st.sampled_from([*WIDE, "latin-1"]), st.sampled_from([SECRET, UMLAUTS]))
def test_a_secret_is_found_at_any_offset_of_a_binary_file(before, encoding, secret):
    returned = bytes_returned(b"\xff" + before + secret.encode(encoding), "application/octet-stream")
    assert REDACTED.encode() in returned.replace(b"\0", b"")
    assert secret[6:].encode("latin-1") not in returned.replace(b"\0", b"")


@pytest.mark.parametrize(
    ("sent", "declared"), [("utf-16-le", "latin-1"), ("utf-8", "utf-16-le"), ("utf-16-be", "utf-16-le")]
)
def test_a_wrong_charset_does_not_hide_the_secret(sent, declared):
    text, _ = as_json(f"{SECRET}{' ' * (len(SECRET) % 2)}  ".encode(sent), f"text/plain; charset={declared}", REDACTOR)
    returned = base64.b64decode(text["base64"]) if isinstance(text, dict) else text.encode(declared)
    assert REDACTED in returned.decode(sent, "replace")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_that_a_target_put_into_json_loses_the_secret(encoding):
    body = json.dumps({"output": f"key={SECRET};".encode(encoding).decode()}).encode()
    assert as_json(body, "application/json", REDACTOR)[0]["output"].replace("\0", "") == f"key={REDACTED};"


@given(st.binary(), st.text(), st.sampled_from(WIDE))
def test_bytes_without_a_secret_stay_as_they_are(noise, text, encoding):
    data = noise + text.encode(encoding)
    assert REDACTOR.scrub_bytes(data) is data


@pytest.mark.parametrize("charset", ["idna", "punycode", "hex", "undefined", "unicode_escape", "a\0b", ""])
def test_no_charset_that_a_target_names_is_an_error(charset):
    assert b"canary" not in as_json(f"\\n{SECRET}-".encode(), f"text/plain; charset={charset}", REDACTOR)[1]
