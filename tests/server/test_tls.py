import asyncio
import socket
import ssl
import subprocess
import sys

import httpx
import trustme

from remit.server.tls import Certificate


def issue(folder, name="127.0.0.1"):
    """Writes a certificate and its key, and returns a client context that trusts it."""
    authority, trusting = trustme.CA(), ssl.create_default_context()
    issued = authority.issue_cert(name)
    issued.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    issued.private_key_pem.write_to_path(folder / "tls.key")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.configure_trust(trusting)
    return trusting


def test_a_controller_serves_tls(unstarted):
    folder, trusting = unstarted.folder, issue(unstarted.folder)
    unstarted.serve_options = ["--tls-cert", folder / "tls.crt", "--tls-key", folder / "tls.key"]
    world = unstarted.start()
    assert world.url.startswith("https://")
    assert httpx.get(f"{world.url}/readyz", verify=trusting, trust_env=False).status_code == 200
    direct = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    assert "CERTIFICATE_VERIFY_FAILED" in world.cli("status", check=1, env=direct).stderr
    assert world.cli_json("status", env=direct | {"SSL_CERT_FILE": str(folder / "ca.pem")})["active"]
    # The controller's own reviews need no trust in its certificate.
    assert "nothing new" in world.cli("doctor", "run", env=direct | {"SSL_CERT_FILE": str(folder / "ca.pem")}).stdout


def test_listening_beyond_loopback_takes_tls_or_the_word_that_a_proxy_does_it(unstarted):
    world = unstarted
    # An unusable state folder ends each start before anything listens.
    serve = "serve", "--repo", ".", "--state", "remit.yaml/state", "--listen"
    for address in ("0.0.0.0:0", "[::]:0", "remit.invalid:0"):
        assert "--behind-proxy" in world.cli(*serve, address, check=2).stderr
    for allowed in (["0.0.0.0:0", "--behind-proxy"], ["[::1]:0"], ["localhost:0"]):
        assert "remit.yaml" in world.cli(*serve, *allowed, check=1).stderr
    assert "give both" in world.cli(*serve, ":0", "--tls-cert", "remit.yaml", check=2).stderr
    assert "PEM" in world.cli(*serve, ":0", "--tls-cert", "remit.yaml", "--tls-key", "remit.yaml", check=1).stderr


def test_a_renewed_certificate_is_taken_up_and_half_of_one_is_not(tmp_path):
    async def scenario():
        old = issue(tmp_path)
        certificate = Certificate(tmp_path / "tls.crt", tmp_path / "tls.key")
        server = await asyncio.start_server(lambda _, out: out.close(), "127.0.0.1", 0, ssl=certificate.context)

        def handshake(trusting):
            with socket.create_connection(server.sockets[0].getsockname()) as plain:
                return trusting.wrap_socket(plain, server_hostname="127.0.0.1").close() is None

        async with server:
            old_key, new = (tmp_path / "tls.key").read_bytes(), issue(tmp_path)
            for key, trusting in ((old_key, old), ((tmp_path / "tls.key").read_bytes(), new)):
                (tmp_path / "tls.key").write_bytes(key)
                await certificate.renew()
                assert await asyncio.to_thread(handshake, trusting)

    asyncio.run(scenario())


def test_starting_imports_neither_jwts_nor_tracing():
    script = "import sys, remit.server.app as app; app.declared_routes(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "remit.identity.service" in loaded and not {"jwt", "opentelemetry"} & set(loaded)
