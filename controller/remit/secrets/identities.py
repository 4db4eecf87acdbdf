"""age identities, found and kept where sops looks for them."""

import fcntl
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyrage

from remit.limits import LIMITS
from remit.secrets.errors import SecretError
from remit.text import format_time


@dataclass(slots=True)
class Identities:
    """What a search found. A source that cannot be read is noted, and hides no other."""

    usable: list[Any] = field(default_factory=list, repr=False)
    problems: list[str] = field(default_factory=list)
    # A plugin's or passphrase-protected identity, which only the sops program can use.
    needs_sops: bool = False


def key_file() -> Path:
    chosen = os.environ.get("SOPS_AGE_KEY_FILE")
    return Path(chosen) if chosen else _default_key_file()


def ensure_identity() -> tuple[str, Path]:
    """The recipient of the key file's newest key, and that file. A key is made only if the file has none."""
    path = key_file()
    if os.path.isfile(path) and (recipient := _newest_recipient(_read_file(path), path)):  # noqa: PTH113 (never raises)
        return recipient, path
    return _append_key(path, only_if_none=True), path


def add_identity() -> tuple[str, Path]:
    """Append a new key. The older ones stay, so files that name them still open."""
    path = key_file()
    return _append_key(path, only_if_none=False), path


def find_age_identities() -> Identities:
    found = Identities()
    sources = _read_sources(found, "SOPS_AGE_KEY_FILE", "SOPS_AGE_KEY_CMD", [_default_key_file()])
    for source, data in [("SOPS_AGE_KEY", os.fsencode(os.environ.get("SOPS_AGE_KEY", ""))), *sources]:
        keys, others = _parse(data)
        found.usable += keys
        if others:
            found.problems.append(f"{source} holds something that is no plain age key")
            found.needs_sops |= any(
                word.startswith(("AGE-PLUGIN-", "age-encryption.org", "-----BEGIN")) for word in others
            )
    return found


def find_ssh_identities() -> Identities:
    found = Identities()
    defaults = [_home() / ".ssh" / name for name in ("id_ed25519", "id_rsa")]
    for source, data in _read_sources(found, "SOPS_AGE_SSH_PRIVATE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_CMD", defaults):
        try:
            found.usable.append(pyrage.ssh.Identity.from_buffer(data))
        except pyrage.IdentityError:
            found.problems.append(f"{source} is no ed25519 or RSA key without a passphrase")
    return found


def _home() -> Path:
    # Path.home() raises in a container whose user has no name.
    return Path(os.path.expanduser("~"))  # noqa: PTH111


def _default_key_file() -> Path:
    usual = _home() / ("Library/Application Support" if sys.platform == "darwin" else ".config")
    return Path(os.environ.get("XDG_CONFIG_HOME") or usual, "sops", "age", "keys.txt")


def _read_sources(
    found: Identities, file_variable: str, command_variable: str, defaults: list[Path]
) -> Iterator[tuple[str, bytes]]:
    paths = [Path(chosen)] if (chosen := os.environ.get(file_variable)) else []
    for path in dict.fromkeys([*paths, *filter(os.path.exists, defaults)]):
        try:
            yield str(path), _read_file(path)
        except SecretError as error:
            found.problems.append(str(error))
    if command := os.environ.get(command_variable, "").strip():
        try:
            done = subprocess.run(
                shlex.split(command),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=LIMITS.key_seconds,
                check=True,
            )
            yield command_variable, done.stdout
        except (OSError, ValueError, subprocess.SubprocessError):
            found.problems.append(f"the command in {command_variable} failed or took too long")


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SecretError(f"the key file {path} cannot be read ({error.strerror})") from None


def _parse(data: bytes) -> tuple[list[Any], list[str]]:
    """The age keys in a key file, and the words that are neither key nor comment."""
    keys, others = [], []
    for line in data.decode("utf-8-sig", "replace").splitlines():
        for word in line.partition("#")[0].split():
            try:
                keys.append(pyrage.x25519.Identity.from_str(word))
            except pyrage.IdentityError:
                others.append(word)
    return keys, others


def _newest_recipient(data: bytes, path: Path) -> str | None:
    keys, others = _parse(data)
    if others and not keys:
        raise SecretError(f"{path} holds no plain age key and was left as it is; set SOPS_AGE_KEY_FILE to another path")
    return str(keys[-1].to_public()) if keys else None


def _append_key(path: Path, *, only_if_none: bool) -> str:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            present = file.read()
            if (recipient := _newest_recipient(present, path)) and only_if_none:
                return recipient
            if recipient is None:
                os.fchmod(file.fileno(), 0o600)
            key = pyrage.x25519.Identity.generate()
            gap = "\n" if present else ""
            file.write(f"{gap}# created: {format_time(time.time())}\n# public key: {key.to_public()}\n{key}\n".encode())
            file.flush()
            os.fsync(file.fileno())
            return str(key.to_public())
    except OSError as error:
        raise SecretError(
            f"the key file {path} cannot be written ({error.strerror}); set SOPS_AGE_KEY_FILE to a path that can"
        ) from None
