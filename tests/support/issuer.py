"""An OpenID provider on loopback that says whatever a test wants, which a real one will not."""

import json
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

AUDIENCE = "https://remit.example.com"


class Issuer:
    """`answers` maps a path to its JSON. `asked` holds each request's path, headers and form."""

    def __init__(self):
        self.asked = []
        issuer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
                issuer.asked.append((self.path, dict(self.headers), form))
                self.send_response(200 if self.path in issuer.answers else 503)
                self.end_headers()
                self.wfile.write(json.dumps(issuer.answers.get(self.path, {})).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.discovery = {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        self.discovery |= {f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")}
        self.answers = {"/.well-known/openid-configuration": self.discovery}
        self.rotate()

    def rotate(self):
        self.key, self.kid = ec.generate_private_key(ec.SECP256R1()), uuid.uuid4().hex
        self.public = jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": self.kid}
        self.answers["/keys"] = {"keys": [self.public]}

    def jwt(self, *, key=None, algorithm="ES256", **claims):
        """A claim given as None is left out."""
        usual = {"iss": self.url, "aud": AUDIENCE, "sub": "runner", "exp": time.time() + 600, "jti": uuid.uuid4().hex}
        body = json.dumps({name: value for name, value in (usual | claims).items() if value is not None}).encode()
        signing_key = None if algorithm == "none" else jwt.Key.load(key or self.key, algorithm)
        return jwt.api_jws.encode(body, signing_key, algorithm, {"kid": self.kid})

    def times_asked(self, path):
        return sum(asked == path for asked, _, _ in self.asked)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def settings_with(**sections):
    """`remit.yaml`, as a change for `World.write`."""
    return {"remit.yaml": {"version": 1, "operators": {"ada": "admin", "ben": "member", "cy": "auditor"}} | sections}


def bearing(world, token, method="POST", path="/v1/actions/helpdesk.get_ticket"):
    body = {"json": {"id": 1}} if "/actions/" in path else {}
    return world.api(method, path, who=None, headers={"Authorization": f"Bearer {token}"}, **body)
