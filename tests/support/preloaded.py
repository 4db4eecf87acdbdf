"""What the processes in `processes` find already imported."""

import httpx  # noqa: F401
import mcp.client.streamable_http  # noqa: F401
import uvloop  # noqa: F401

import remit.cli.checkout
import remit.server.app
from remit.reconciler.loading import load_policy
from remit.setup.scaffold import example_files

assert remit.server.app and load_policy(example_files())[0]  # Loading once builds the models' validators.
