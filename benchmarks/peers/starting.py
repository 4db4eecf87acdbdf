"""Installing and starting each peer, in an environment of its own."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from benchmarks.harness import SERVER_CORE, free_port, running
from benchmarks.target import CREDENTIAL

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "remit-benchmark"
Started = tuple[subprocess.Popen, int, str]
"""The process, its port and a caller's token."""


def _installed(*requirements: str) -> Path:
    venv = CACHE / requirements[0].replace("==", "-")
    if not (venv / "complete").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "-qq", "--disable-pip-version-check", *requirements], check=True)
        (venv / "complete").touch()
    return venv


@contextlib.contextmanager
def _on_uvicorn(
    module: str, requirements: tuple[str, ...], target_url: str, folder: Path, core: int = SERVER_CORE
) -> Iterator[Started]:
    port, token = free_port(), "caller-4Jd8sQ1mZp6Xv3Rb"
    command = [_installed(*requirements, "uvloop", "httptools") / "bin/uvicorn", f"{module}:app", "--port", port]
    command += ["--app-dir", Path(__file__).parent, "--no-access-log", "--log-level", "warning"]
    quiet = {"CHECK_FOR_UPDATES": "off", "TELEMETRY_MODE": "off", "LOG_LEVEL": "WARNING", "HOME": str(folder)}
    environment = os.environ | {f"FASTMCP_{name}": value for name, value in quiet.items()}
    environment |= {"TARGET": target_url, "CREDENTIAL": CREDENTIAL, "TOKEN": token}
    with running(command, port, core, env=environment) as process:
        yield process, port, token


@contextlib.contextmanager
def _toolbox(target_url: str, folder: Path, prefix: tuple[str, ...] = ()) -> Iterator[Started]:
    (program,) = _installed("toolbox-server==1.15.0").glob("lib/python*/site-packages/toolbox_server/bin/toolbox")
    program.chmod(0o755)
    with _issuer(folder) as (issuer, token):
        documents = [
            {"kind": "authService", "name": "issuer", "type": "generic", "audience": "benchmark"}
            | {"authorizationServer": issuer, "mcpEnabled": True},
            {"kind": "source", "name": "target", "type": "http", "baseUrl": target_url, "allowPrivateNetworks": True}
            | {"headers": {"Authorization": f"Bearer {CREDENTIAL}"}},
            {"kind": "tool", "name": "get_ticket", "type": "http", "source": "target", "description": "One ticket."}
            | {
                "method": "GET",
                "path": "/tickets/{{.id}}",
                "pathParams": [{"name": "id", "type": "integer", "description": "Its id."}],
            },
        ]
        (folder / "toolbox.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
        port = free_port()
        command = [*prefix, program, "--config", folder / "toolbox.yaml", "--address", "127.0.0.1", "--port", port]
        command += ["--toolbox-url", f"http://127.0.0.1:{port}", "--log-level", "WARN"]
        with running([*command, "--disable-version-check", "--disable-reload"], port, SERVER_CORE) as process:
            yield process, port, token


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


@contextlib.contextmanager
def _issuer(folder: Path) -> Iterator[tuple[str, str]]:
    """Toolbox identifies callers only by JWT, so it gets an issuer of them. It fetches the keys once."""
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_QuietFiles, directory=folder)) as server:
        url, key = f"http://127.0.0.1:{server.server_port}", rsa.generate_private_key(65537, 2048)
        public = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "1", "alg": "RS256"}
        (folder / ".well-known").mkdir(exist_ok=True)
        (folder / ".well-known/openid-configuration").write_text(json.dumps({"issuer": url, "jwks_uri": f"{url}/keys"}))
        (folder / "keys").write_text(json.dumps({"keys": [public | {"use": "sig"}]}))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        claims = {"iss": url, "aud": "benchmark", "sub": "agent", "exp": int(time.time()) + 86400}
        yield url, jwt.encode(claims, key, "RS256", {"kid": "1"})
        server.shutdown()


sdk_server = functools.partial(_on_uvicorn, "sdk_server", ("mcp==2.4.1", "aiohttp"))
PEERS = {
    "MCP Toolbox 1.15 (Go)": _toolbox,
    "MCP Toolbox, SCHED_BATCH": functools.partial(_toolbox, prefix=("chrt", "--batch", "0")),
    "mcp SDK 2.4.1 with aiohttp": sdk_server,
    "FastMCP 4.2": functools.partial(_on_uvicorn, "fastmcp_server", ("fastmcp==4.2.12",)),
}
