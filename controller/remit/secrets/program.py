"""The `sops` program, for keys that Remit cannot use by itself: PGP, cloud KMS, Vault, age plugins, key groups."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from remit.limits import LIMITS
from remit.secrets.envelope import Envelope, Plain, Tree, map_leaves
from remit.secrets.errors import SecretError, altered
from remit.secrets.rules import Rule

_EXIT_ALTERED = (24, 25, 51, 52)
_VAULT_FIELDS = ("vault_address", "hc_vault", "hc_vault_transit_uri")


def decrypt_with_sops(envelope: Envelope, reason: str) -> Tree:
    # sops is given the tree that was checked, so that two YAML parsers cannot disagree about the file.
    _refuse_foreign_vault(envelope.metadata)
    output = _run(["--decrypt", "--output-type", "json"], {**envelope.tree, "sops": envelope.metadata}, {}, reason)
    tree: Tree = map_leaves(json.loads(output, parse_int=str, parse_float=str), _as_plain)
    return tree


def encrypt_with_sops(tree: Tree, rule: Rule) -> bytes:
    _refuse_foreign_vault(rule.keys)
    document = map_leaves(tree, lambda plain, _: plain.text())
    reason = "the rule in .sops.yaml names keys other than plain age recipients"
    return _run(["--encrypt", "--output-type", "yaml"], document, {"creation_rules": [rule.keys]}, reason)


def _as_plain(leaf: object, _: str) -> Plain:
    return Plain(str(leaf).encode(), "bool" if isinstance(leaf, bool) else "str")


def _refuse_foreign_vault(node: Any, field: str = "") -> None:
    """sops sends this machine's Vault token to whatever address a file names, and a commit can name any."""
    if isinstance(node, dict):
        for key, child in node.items():
            _refuse_foreign_vault(child, str(key).casefold())
    elif isinstance(node, list):
        for child in node:
            _refuse_foreign_vault(child, field)
    elif node and field in _VAULT_FIELDS:
        trusted = urlsplit(os.environ.get("VAULT_ADDR", ""))
        prefix = f"{trusted.scheme}://{trusted.netloc}/"
        if not trusted.netloc or not all(f"{url.strip()}/".startswith(prefix) for url in str(node).split(",")):
            raise SecretError("a Vault key names a server other than VAULT_ADDR; set VAULT_ADDR if the server is yours")


def _run(arguments: list[str], document: Tree, config: Tree, reason: str) -> bytes:
    program = shutil.which("sops")
    if program is None:
        raise SecretError(f"{reason}, which needs the `sops` program; put it on PATH, or use age keys")
    with tempfile.TemporaryDirectory() as directory:
        config_file = Path(directory, "config.yaml")
        config_file.write_text(json.dumps(config))
        try:
            done = subprocess.run(
                [program, "--config", str(config_file), *arguments, "--input-type", "json", "/dev/stdin"],
                input=json.dumps(document).encode(),
                capture_output=True,
                timeout=LIMITS.key_seconds,
                start_new_session=True,  # With no terminal it cannot wait for a passphrase.
            )
        except subprocess.TimeoutExpired:
            raise SecretError(f"sops did not answer in time; {LIMITS.describe('key_seconds')}") from None
        except OSError as error:
            raise SecretError(f"{program} cannot be run ({error.strerror}); install sops again") from None
    if done.returncode in _EXIT_ALTERED:
        raise altered()
    if done.returncode:
        # What sops prints can hold values and their hashes.
        raise SecretError(
            f"{reason}, and sops could not use the keys (exit {done.returncode}); "
            f"run `sops {arguments[0]}` on the file as the same user to see why"
        )
    return done.stdout
