"""The REST API that every gateway calls: nginx, which answers only when the credential was added."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import LOAD_CORE, MARKER, free_port, require, running

CREDENTIAL = "target-9f8Kq2Lx7Vb4Nc1Zr6Tw"
TICKET = {
    "id": 1,
    "subject": MARKER,
    "status": "open",
    "tags": ["billing", "urgent"],
    "requester": {"name": "Ada", "email": "ada@example.com"},
    "body": "The parcel was late. " * 42,
}


@dataclass(frozen=True)
class Target:
    url: str


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[Target]:
    port = free_port()
    temporary = " ".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
        http {{
            access_log off; keepalive_requests 100000000; default_type application/json; {temporary}
            server {{
                listen 127.0.0.1:{port} backlog=4096;
                if ($http_authorization != "Bearer {CREDENTIAL}") {{ return 401; }}
                location /tickets/ {{ return 200 '{json.dumps(TICKET, separators=(",", ":"))}'; }}
            }}
        }}""")
    with running([require("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"], port, LOAD_CORE):
        yield Target(f"http://127.0.0.1:{port}")
