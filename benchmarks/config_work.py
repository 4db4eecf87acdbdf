"""Loading, checking and comparing configs, and reading documents."""

import itertools
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import documents, generated
from benchmarks.harness import free_port, megabytes
from benchmarks.site import Site
from benchmarks.timing import Figure, at_both_sizes, expect, once, shown, timed
from remit.client.connection import Connection
from remit.git.program import run_git

TITLE = "Work on the config"
SIZE = 1000


def measure(folder: Path, seconds: int) -> Iterator[dict[str, object]]:
    return at_both_sizes(f"{SIZE:,} agents, tools, operations or questions", partial(_figures, folder))


def _figures(folder: Path, factor: int) -> Iterator[Figure]:
    size = SIZE * factor
    site = Site(folder / str(size), f"http://127.0.0.1:{free_port()}")  # The target is never called.
    yield from _documents(site, folder, size)
    site.write(generated.wide_plugin(200) | generated.agents(size))
    site.commit()
    yield "`remit validate`", timed(lambda: f"Valid: {size + 3:,} agents" in site.remit("validate"), True), ""
    yield from _plans(site, size)
    yield from _controller(site, size)


def _documents(site: Site, folder: Path, size: int) -> Iterator[Figure]:
    (folder / "questions.md").write_text(documents.questions(size))
    classify = partial(site.remit, "autopilot", "classify", str(folder / "questions.md"), "--json")
    routine = [number % 2 == 0 for number in range(size)]
    yield "`remit autopilot classify`", timed(lambda: [q["routine"] for q in json.loads(classify())], routine), ""
    (folder / "api.json").write_text(json.dumps(documents.openapi(size)))
    importing = partial(site.remit, "plugin", "import", str(folder / "api.json"), "--name", "api", "--force", "--json")
    yield "`remit plugin import`, from OpenAPI", timed(lambda: json.loads(importing())["expressed"], size), ""
    (site.repo / "plugins/api.yaml").unlink()


def _plans(site: Site, size: int) -> Iterator[Figure]:
    def gains() -> int:
        agents = json.loads(site.remit("plan", "HEAD", "--json"))["agents"]
        return sum(any(access["action"] == "helpdesk.whoami" for access in agent["access"]) for agent in agents)

    for label, path, wanted in (
        ("one agent", "agents/agent-7.yaml", 1),
        ("a role of all", "roles/ticket-reader.yaml", size + 1),
    ):
        before = (site.repo / path).read_text()
        site.write({path: before.replace("allow:\n", "allow:\n  - helpdesk.whoami\n")})
        yield f"`remit plan`, for a change to {label}", timed(gains, wanted), "2 s, then linear"
        site.write({path: before})


def _controller(site: Site, size: int) -> Iterator[Figure]:
    def head() -> str:
        return run_git(site.repo, "rev-parse", "HEAD").strip()

    serving = site.serving(core=None)
    controller, seconds = once(serving.__enter__)
    try:
        expect(site.admin.get("/v1/status")["active"], head())
        yield (
            "Cold start, until the commit is active",
            f"{shown(seconds)}; {megabytes(controller.pid):.0f} MB",
            "2 s, then linear",
        )
        agent, changes = Connection(site.url, site.token("agent-7")), itertools.count()
        text, note = (site.repo / "agents/agent-7.yaml").read_text(), [""]

        def change() -> None:
            note[0] = f"Change {next(changes)}."
            site.write({"agents/agent-7.yaml": text.replace("instructions: |\n", f"instructions: |\n  {note[0]}\n")})
            site.commit()

        def sync() -> bool:
            site.admin.post("/v1/sync")
            return note[0] in agent.get("/v1/me")["prompt"]

        yield "One changed file, until it is active (with the fetch)", timed(sync, True, change), "200 ms, then linear"

        site.write(generated.wide_plugin(size) | {"agents/agent-7.yaml": "allow: [wide.*]"})
        site.commit()
        expect(site.admin.post("/v1/sync")["active"], head())
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
        headers = {"Content-Type": "application/json", "MCP-Protocol-Version": "2025-11-25"}

        def list_tools() -> int:
            return agent.send("POST", "/mcp", content=request, headers=headers).content.count(b'"name":"wide__')

        found, first = once(list_tools)
        expect(found, size)
        yield "`tools/list`: the first after a commit; later ones", f"{shown(first)}; {timed(list_tools, size)}", ""
    finally:
        serving.__exit__(None, None, None)
