"""Processes pinned to a core, and load from wrk. Everything stays on loopback and stops by itself."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SERVER_CORE, *_others = sorted(os.sched_getaffinity(0))
LOAD_CORE = _others[-1] if _others else SERVER_CORE
"""The gateway under test has one core to itself. wrk and the target share another."""
MARKER = "TICKET_OK"


def require(program: str) -> str:
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        raise SystemExit(f"the benchmark needs {program} on PATH")
    return path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(command: Sequence[object], port: int, core: int | None, **options: Any) -> Iterator[subprocess.Popen]:
    """The command, once it listens on the port."""
    pinning = [] if core is None else ["taskset", "-c", str(core)]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([*pinning, *map(str, command)], stdout=log, stderr=log, **options)
        try:
            deadline = time.monotonic() + 120
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise SystemExit(f"{command[0]} did not start:\n{log.read().decode(errors='replace')}")
                time.sleep(0.01)
            yield process
        finally:
            process.terminate()
            process.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def megabytes(pid: int, kind: str = "VmHWM") -> float:
    """Peak resident memory, or with VmRSS the present."""
    return int(re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Work:
    """One kind of request. `%d` in its body becomes a counter."""

    port: int
    path: str
    body: str
    headers: dict[str, str] = field(default_factory=dict)


def mcp_call(port: int, token: str, tool: str, arguments: str = '{"id":%d}', *, current: bool = False) -> Work:
    headers = {"Authorization": f"Bearer {token}", "MCP-Protocol-Version": "2026-07-28" if current else "2025-11-25"}
    meta = ""
    if current:
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        fields = {
            "protocolVersion": "2026-07-28",
            "clientCapabilities": {},
            "clientInfo": {"name": "wrk", "version": "1"},
        }
        meta = ',"_meta":' + json.dumps({f"io.modelcontextprotocol/{key}": value for key, value in fields.items()})
    params = f'{{"name":"{tool}","arguments":{arguments}{meta}}}'
    return Work(port, "/mcp", f'{{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{params}}}', headers)


def rest_call(port: int, token: str, action: str, arguments: str = '{"id":%d}') -> Work:
    return Work(port, f"/v1/actions/{action}", arguments, {"Authorization": f"Bearer {token}"})


@dataclass(frozen=True)
class Load:
    calls: int
    seconds: float
    p50_ms: float
    p99_ms: float
    """Both percentiles hold only for one connection."""
    slowest_ms: float

    @property
    def rate(self) -> float:
        return self.calls / self.seconds


def load(work: Work, connections: int, seconds: int) -> Load:
    """Send the work for that long. One wrong response ends the benchmark."""
    headers = {"Host": f"127.0.0.1:{work.port}", "Content-Type": "application/json"}
    headers |= {"Accept": "application/json, text/event-stream"} | work.headers
    lines = [f"POST {work.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", work.body]
    with tempfile.NamedTemporaryFile() as request:
        Path(request.name).write_bytes("\r\n".join(lines).encode())
        wrk = [require("wrk"), "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
        command = ["taskset", "-c", str(LOAD_CORE), *wrk, "-s", Path(__file__).with_name("load.lua")]
        environment = os.environ | {"REQUEST": request.name, "EXPECT": MARKER}
        output = subprocess.check_output([*command, f"http://127.0.0.1:{work.port}"], env=environment, text=True)
    good, bad, *figures, example = output.partition("RESULT ")[2].split(" ", 6)
    if int(bad) or not int(good):
        raise SystemExit(f"{bad} wrong responses and {good} right ones from {work.path}, such as: {example}")
    return Load(int(good), *map(float, figures))
