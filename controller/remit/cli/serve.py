"""`remit serve`."""

import importlib
import logging
from pathlib import Path
from typing import Any

import click

from remit.cli.common import Seconds
from remit.cli.process import prepare_process
from remit.cli.upkeep import schedule_from, serve_options
from remit.errors import Invalid, RemitError

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _host_and_port(context: click.Context, _: click.Parameter, text: str) -> tuple[str, int]:
    host, _colon, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise click.BadParameter("write it like 127.0.0.1:8700")
    return host.strip("[]") or "127.0.0.1", int(port)


@click.command(context_settings={"show_default": True})
@click.option("--repo", required=True, metavar="PATH_OR_URL", help="The config repository. Only its commits are read.")
@click.option(
    "--state",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for the store and the mirror.",
)
@click.option("--branch", default="main", help="The branch to apply.")
@click.option(
    "--listen", default="127.0.0.1:8700", callback=_host_and_port, metavar="HOST:PORT", help="Where to serve."
)
@click.option("--interval", default="5s", type=Seconds(), help="How often to look at the branch.")
@click.option("--database", metavar="URL", envvar="REMIT_DATABASE", help="A PostgreSQL URL, in place of SQLite.")
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate chain. A renewed one is taken up.")
@click.option("--tls-key", type=_FILE, help="Its private key.")
@click.option("--behind-proxy", is_flag=True, help="Listen beyond loopback without TLS, since a proxy does it.")
@click.option("--allowed-signers", type=_FILE, help="Hold commits that no SSH key in this file has signed.")
@click.option("--signing-key", type=_FILE, help="The SSH key that signs Remit's own commits.")
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", help="How to log on stderr.")
@click.option("--traces", is_flag=True, help="Send OpenTelemetry traces to OTEL_EXPORTER_OTLP_ENDPOINT.")
@serve_options
def serve(
    repo: str,
    state: Path,
    branch: str,
    listen: tuple[str, int],
    interval: float,
    database: str | None,
    record_key: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    behind_proxy: bool,
    allowed_signers: Path | None,
    signing_key: Path | None,
    log_format: str,
    traces: bool,
    **upkeep: Any,
) -> None:
    """Run the controller."""
    prepare_process()
    import uvloop

    from remit.monitoring.logs import start_logging
    from remit.server.app import serve as run
    from remit.server.controller import Options

    options = Options(
        repo,
        state.resolve(),
        branch,
        *listen,
        interval,
        database,
        record_key,
        schedule_from(**upkeep),
        tls=_tls(listen[0], tls_cert, tls_key, behind_proxy),
        # Links are kept, since a mounted secret is renewed by re-pointing one.
        allowed_signers=allowed_signers and allowed_signers.absolute(),
        signing_key=signing_key and signing_key.absolute(),
        traces=traces,
    )
    start_logging(log_format)
    try:
        if traces:
            _require_tracing()
        uvloop.run(run(options))
    except RemitError as error:
        if log_format != "json":
            raise
        logging.getLogger(__name__).error("%s", error)
        raise SystemExit(1) from None


def _tls(host: str, chain: Path | None, key: Path | None, behind_proxy: bool) -> tuple[Path, Path] | None:
    from remit.config.identity import is_loopback

    if chain and key:
        return chain, key
    if chain or key:
        raise click.UsageError("give both --tls-cert and --tls-key")
    if not behind_proxy and not is_loopback(host):
        raise click.UsageError(
            f"on {host}, tokens would cross the network in the clear; "
            "give --tls-cert and --tls-key, or --behind-proxy if a proxy in front does the TLS"
        )
    return None


def _require_tracing() -> None:
    try:
        importlib.import_module("remit.monitoring.traces")
    except ImportError:
        raise Invalid("--traces needs OpenTelemetry; install Remit with the extra `traces`") from None
