"""The REST API that every gateway calls: nginx, which answers only when the credential was added."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import trustme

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
    tls_url: str
    ca: str


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[Target]:
    port, tls_port, authority = free_port(), free_port(), trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "tls.pem")
    (folder / "large").write_text(json.dumps([TICKET] * 1000, separators=(",", ":")))
    temporary = " ".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
        http {{
            access_log off; keepalive_requests 100000000; default_type application/json; {temporary}
            server {{
                listen 127.0.0.1:{port} backlog=4096;
                listen 127.0.0.1:{tls_port} ssl; ssl_certificate tls.pem; ssl_certificate_key tls.pem;
                location = /large {{ root .; }}
                if ($http_authorization != "Bearer {CREDENTIAL}") {{ return 401; }}
                location /tickets/ {{ return 200 '{json.dumps(TICKET, separators=(",", ":"))}'; }}
            }}
        }}""")
    with running([require("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"], port, LOAD_CORE):
        yield Target(f"http://127.0.0.1:{port}", f"https://127.0.0.1:{tls_port}", authority.cert_pem.bytes().decode())
