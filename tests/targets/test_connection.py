"""Testing a connection where the plugin names no probe."""

import asyncio
import contextlib

from remit.config.loading import load_config
from remit.git.trees import FolderFiles
from remit.store.opening import open_store
from remit.targets.connecting import Targets
from tests.support.mcp_server import HttpServer, tool
from tests.support.programs import free_port


def test_each_kind_of_target_says_what_it_found(unstarted):
    world = unstarted
    server, dead = HttpServer([tool("a"), tool("b"), tool("c")]), f"http://127.0.0.1:{free_port()}"
    server.admits = lambda request: request.path == "/mcp"
    world.target.respond = lambda request: (401 if request.path == "/locked" else 404, {})
    systems = {
        "api": ("http", world.target.url, "ok", "answered 404"),
        "locked-api": ("http", f"{world.target.url}/locked", "failed", "answered 401"),
        "dead-api": ("http", dead, "failed", "refused"),
        "kit": ("mcp", server.url, "ok", "offers 3 tools"),
        "locked-kit": ("mcp", f"{server.url}/locked", "failed", "answered 401"),
        "dead-kit": ("mcp", dead, "failed", "refused"),
        "keyless": ("helpdesk", dead, "unavailable", "the secret 'token' is missing"),
    }
    world.write({f"plugins/{protocol}.yaml": {"protocol": protocol} for protocol in ("http", "mcp")})
    world.write({f"systems/{name}.yaml": {"plugin": each[0], "url": each[1]} for name, each in systems.items()})
    config, _ = load_config(FolderFiles(world.repo))

    async def run():
        async with open_store(world.state) as store:
            targets = Targets(config, store).by_system
            answers = {name: await targets[name].test_connection() for name in systems}
            await asyncio.gather(*(target.close() for target in targets.values()))
            return answers

    with contextlib.closing(server):
        for name, answer in asyncio.run(run()).items():
            assert (answer.status, systems[name][3] in answer.message) == (systems[name][2], True), answer
    assert (server.calls, {request.method for request in world.target.requests}) == ([], {"GET"})
