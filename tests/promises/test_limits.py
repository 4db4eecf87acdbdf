"""Input past a limit is refused with that limit, by a controller that has no room to take the input whole."""

import re
import resource
import zlib
from pathlib import Path

import pytest

from tests.config.test_yaml import BOMB
from tests.support.events import KEY

MB = 2**20
ROOM = 150 * MB
HUGE = 160 * MB
TICKET = "helpdesk.get_ticket", {"id": 1}
FACES = {"/v1/actions/helpdesk.reply": "support", "/mcp": "support", "/v1/sync": "ada", "/hooks/helpdesk": None}


def spaces(size=HUGE):
    return (b" " * MB for _ in range(size // MB))


def gzipped(chunks):
    packer = zlib.compressobj(6, wbits=31, strategy=zlib.Z_RLE)
    return b"".join(map(packer.compress, chunks)) + packer.flush()


def cap_memory(pid):
    used = int(re.search(r"VmData:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    resource.prlimit(pid, resource.RLIMIT_DATA, (used + ROOM, used + ROOM))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_input_past_each_limit_is_refused_with_the_limit_under_a_memory_cap(unstarted):
    unstarted.deposit("helpdesk", "webhook", KEY, unstarted.target.url)
    unstarted.env["REMIT_LIMIT_PENDING_APPROVALS"] = "2"
    world, bomb = unstarted.start(), gzipped(spaces())
    active = world.apply()
    assert world.call(*TICKET)["status"] == "ok"
    cap_memory(world.process.pid)

    for path, who in FACES.items():
        size = HUGE if who is None else 5 * MB  # Sending takes time, so only the face with no token gets it all.
        for headers, content in (
            ({"Content-Length": str(size)}, spaces(size)),
            ({}, spaces(size)),
            ({"Content-Encoding": "gzip"}, bomb),
        ):
            refusal = world.api("POST", path, who=who, headers=headers, content=content)
            assert refusal.status_code == 413, (path, headers, refusal.text)
            assert "4,194,304 (REMIT_LIMIT_REQUEST_BYTES)" in refusal.text
        for depth in (65, MB) if who else ():
            message = (
                b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"helpdesk__reply","arguments":%s}}'
            )
            nested = b"[" * depth + b"]" * depth
            refusal = world.api("POST", path, who=who, content=message % nested)
            assert "64 (REMIT_LIMIT_JSON_DEPTH)" in refusal.text, (path, depth)
    assert len(world.target.requests) == 1

    world.target.respond = lambda request: (200, bomb, {"Content-Encoding": "gzip"})
    assert "33,554,432 (REMIT_LIMIT_RESPONSE_BYTES)" in world.call(*TICKET)["message"]

    parked = [world.call("helpdesk.refund", {"id": number, "amount": 99}) for number in range(3)]
    assert "2 (REMIT_LIMIT_PENDING_APPROVALS)" in parked[2]["message"]

    for content, limit in (
        (BOMB, "100,000 (REMIT_LIMIT_YAML_ALIAS_NODES)"),
        (b"[" * MB, "64 (REMIT_LIMIT_JSON_DEPTH)"),
        (b"".join(spaces()), "4,194,304 (REMIT_LIMIT_CONFIG_FILE_BYTES)"),
    ):
        world.commit({"agents/big.yaml": content})
        status = world.sync()
        assert status["active"] == active
        assert limit in status["problems"][0]

    world.target.respond = lambda request: {}
    world.apply({"agents/big.yaml": None})
    assert world.call(*TICKET)["status"] == "ok"
