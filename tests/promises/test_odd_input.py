"""Seeded fuzzing of what Remit parses itself: odd input gets a clear refusal, never a traceback or a 500."""

import copy
import json
import random
from urllib.parse import urlsplit

import pyrage
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remit.config.plugins import Webhook
from remit.config.yamlfile import read_yaml
from remit.errors import Invalid, Unauthenticated
from remit.events.signatures import verify
from remit.jsontext import fits_64_bits, read_exact
from remit.reconciler.loading import load_policy
from remit.secrets.sops import Keyring, Secret, SecretError, encrypt
from remit.setup.scaffold import sops_config
from remit.targets.requests import build_request
from tests.events.test_signatures import BODY, KEY, NOW, SENDERS
from tests.support import events
from tests.support.configs import files_with
from tests.support.mcp_server import MODERN, HttpServer, pinned, text, tool

ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    2**63,
    10**30,
    "",
    " ",
    "\0",
    "\ud800",
    "é\u202e",
    "x" * 300,
    "ENC[]",
    [],
    [[]],
    [None],
    {},
]
ODD += [{"": None}, [{}], json.loads("[" * 300 + "]" * 300)]


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield (key,)
        yield from ((key, *below) for below in places(value[key]))


def variants(document):
    """The document with each of its values, in turn, replaced by each odd one."""
    for *way, last in places(document):
        for odd in ODD:
            holder = changed = copy.deepcopy(document)
            for key in way:
                holder = holder[key]
            holder[last] = odd
            yield changed


def texts_of(*pieces, size=12):
    return st.lists(st.sampled_from(pieces), max_size=size).map("".join)


def exactly(text):
    """What `read_exact` must give, by the standard library. Raises `ValueError` where it must refuse."""

    def pairs(listed):
        if len(dict(listed)) < len(listed):
            raise ValueError("a duplicate key")
        return dict(listed)

    def integer(digits):
        if not fits_64_bits(int(digits)):
            raise ValueError("too large")
        return int(digits)

    return json.loads(text, object_pairs_hook=pairs, parse_int=integer)


KEYS = st.sampled_from(['"a"', '"\\u0061"', '":"', '"\\u003a"', '"\\u003A"', '"\\\\u003a"', '"a:"', '""'])
NUMBERS = st.builds(
    lambda edge, step: str(edge + step), st.sampled_from([0, -(2**63), 2**64, 10**25]), st.integers(-1, 1)
)
JSON_TEXTS = st.recursive(
    KEYS | NUMBERS | st.sampled_from(["null", "1.5", "1e20", "0.12345678901234567890"]),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.lists(st.tuples(KEYS, inner).map(" :".join), max_size=3).map(lambda pairs: f"{{{','.join(pairs)}}}")
    ),
    max_leaves=8,
)


@settings(max_examples=300)
@given(JSON_TEXTS)
def test_json_is_read_exactly_or_refused(text):
    try:
        expected = exactly(text)
    except ValueError:
        with pytest.raises(Invalid, match=r"appears twice|64 bits"):
            read_exact(text.encode())
    else:
        assert repr(read_exact(text.encode())) == repr(expected)


def test_damaged_json_is_read_as_the_standard_library_does_or_refused():
    chance, whole = random.Random(1), b'{"a": [1, -2.5e3, "\\ud83d\\ude00:", null], "b": {"a": 9223372036854775807}}'
    pieces = [
        b"",
        b"\xff",
        b"\0",
        b"9" * 5000,
        b"e999",
        b"NaN",
        b"\xef\xbb\xbf",
        b"[" * 2000,
        *(b"%c" % c for c in whole),
    ]
    for _ in range(3000):
        at = chance.randrange(len(whole))
        data = whole[:at] + chance.choice(pieces) + whole[at + chance.randrange(3) :]
        try:
            value = read_exact(data)
        except Invalid as error:
            assert 0 < len(str(error).encode()) < 300
        else:
            assert value == exactly(data.decode("utf-8-sig"))


@pytest.mark.parametrize("scheme", SENDERS)
def test_a_damaged_signature_header_passes_no_other_body(scheme):
    chance, signed = random.Random(scheme), SENDERS[scheme](BODY, NOW)
    pieces = ["", ",", "=", " ", "t=", "v1=", "v1,", "é", "\udcff", "٣", "9" * 5000, "\0", "sha256="]
    for _ in range(300):
        name = chance.choice(sorted(signed))
        start, end = sorted(chance.choices(range(len(signed[name]) + 1), k=2))
        headers = signed | {name: signed[name][:start] + chance.choice(pieces) + signed[name][end:]}
        with pytest.raises(Unauthenticated, match=r"is missing|does not match"):
            verify(Webhook(signature=scheme), KEY, headers, BODY + b" ", NOW)


def test_a_sops_file_with_an_odd_value_anywhere_gives_the_same_secret_or_a_secret_error(monkeypatch):
    identity, secret = (
        pyrage.x25519.Identity.generate(),
        Secret("canary-value", ("https://a.example", "https://b.example")),
    )
    monkeypatch.setenv("SOPS_AGE_KEY", str(identity))
    monkeypatch.setenv("PATH", "")
    sealed = encrypt(secret, "secrets/a/b.yaml", sops_config(str(identity.to_public())))
    keyring, document = Keyring.from_environment(), read_yaml(sealed).value
    assert keyring.decrypt(sealed) == secret
    document["sops"] |= {"key_groups": None, "kms": None, "hc_vault": None, "encrypted_regex": None}
    for changed in variants(document):
        try:
            assert keyring.decrypt(json.dumps(changed).encode()) == secret
        except SecretError as error:
            assert "canary" not in str(error)


@settings(max_examples=150)
@given(
    texts_of(
        "/",
        "/",
        "a",
        "{id}",
        "{id}",
        "{+id}",
        "{",
        "}",
        "{}",
        "?",
        "&",
        "=",
        "#",
        "..",
        "%",
        " ",
        "é",
        "@",
        "\\",
        "\n",
        size=5,
    ),
    texts_of("a", "/", ".", "?", "#", "%2e", "\\", "é", "\r\n", size=3),
)
def test_any_path_template_is_a_problem_or_stays_under_the_systems_url(template, value):
    plugin, base = {"actions": {"a": {"path": f"/{template}"}}}, "https://a.example/api"
    policy, problems = load_policy(
        files_with({"plugins/p.json": plugin, "systems/s.json": {"plugin": "p", "url": base}})
    )
    if policy is None:
        assert all(problem.file == "plugins/p.json" for problem in problems)
        return
    operation = policy.config.actions["s.a"].operation
    try:
        path = build_request(operation, operation.checked(dict.fromkeys(operation.properties, value))).path
    except Invalid:
        return
    parts = urlsplit(base + path)
    assert (parts.netloc, parts.fragment, ".." in parts.path.split("/")) == ("a.example", "", False)


def test_an_mcp_message_with_an_odd_value_anywhere_gets_an_answer(world):
    prefix = "io.modelcontextprotocol/"
    meta = {f"{prefix}protocolVersion": MODERN, f"{prefix}clientCapabilities": {}}
    call = {"name": "helpdesk__reply", "arguments": {"id": 1, "text": "Hello"}}
    current = {"MCP-Protocol-Version": MODERN, "Mcp-Method": "tools/call", "Mcp-Name": call["name"]}
    for method, params, headers in (
        ("initialize", {"protocolVersion": "2025-06-18"}, {}),
        ("tools/list", {"cursor": None}, {}),
        ("tools/call", call, {}),
        ("tools/call", call | {"_meta": meta}, current),
    ):
        for message in variants({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}):
            response = world.api("POST", "/mcp", who="support", content=json.dumps(message), headers=headers)
            assert response.status_code in (200, 202, 400, 404), message
            assert response.status_code == 202 or len(response.json().keys() & {"result", "error"}) == 1


def test_a_tool_result_with_an_odd_value_anywhere_is_an_answer_and_no_fault_of_remit(unstarted):
    server = HttpServer([tool("look", annotations={"readOnlyHint": True})])
    unstarted.write({"plugins/kit.yaml": pinned(server.tools), "agents/bot.yaml": "allow: [kit.look]"})
    unstarted.write({"systems/kit.yaml": {"plugin": "kit", "url": server.url}})
    world = unstarted.start()
    blob = {"type": "resource", "resource": {"uri": "a:b", "blob": "AAAA"}}
    result = {"content": [*text("a")["content"], blob], "isError": False, "structuredContent": {}, "_meta": {}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "kit__look"}}
    try:
        for changed in random.Random(1).sample(list(variants(result)), 120):
            server.call = lambda name, arguments, changed=changed: changed
            assert "content" in world.api("POST", "/mcp", who="bot", json=message).json()["result"], changed
            assert "broke off" not in world.log, changed
    finally:
        server.close()
    assert len(server.calls) == 120


def test_a_signed_delivery_with_an_odd_value_anywhere_is_taken_or_refused(unstarted):
    unstarted.deposit("helpdesk", "webhook", events.KEY, unstarted.target.url)
    world = unstarted.start()
    for body in [*variants(events.reply()), *ODD]:
        assert events.deliver(world, body).status_code < 500, body
    for value in (b"\xff\xfe", b"sha256=\xc3", b"sha256="):
        assert events.deliver(world, events.reply(), headers={"X-Hub-Signature-256": value}).status_code == 401
