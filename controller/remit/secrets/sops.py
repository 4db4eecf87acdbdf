"""Secrets as sops files. Each holds a value and the origins that it may be sent to, sealed together."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import pyrage

from remit.secrets.envelope import Envelope, Plain, Tree, origins_in, read_envelope, write_envelope
from remit.secrets.errors import SecretError
from remit.secrets.identities import Identities, find_age_identities, find_ssh_identities, key_file
from remit.secrets.program import decrypt_with_sops, encrypt_with_sops
from remit.secrets.rules import rule_for
from remit.text import visible

__all__ = ["Keyring", "Secret", "SecretError", "check_envelope", "encrypt", "rekey"]


@dataclass(frozen=True, slots=True)
class Secret:
    """A credential. With no `origins` it may be sent nowhere."""

    value: str = field(repr=False)
    origins: tuple[str, ...]


class Keyring:
    """The identities at hand when it was made. Make a new one to see keys that were added since."""

    def __init__(self, identities: Identities) -> None:
        self._age = identities

    @classmethod
    def from_environment(cls) -> Self:
        """Never fails: a missing key is reported by the file that needs it."""
        return cls(find_age_identities())

    def decrypt(self, data: bytes) -> Secret:
        tree = self.open(read_envelope(data))
        return Secret(tree["value"].text(), tuple(origin.text() for origin in origins_in(tree)))

    def open(self, envelope: Envelope) -> Tree:
        """Every field of a file, decrypted."""
        problems = []
        for recipient, wrapped in envelope.age.items():
            identities = self._ssh if recipient.startswith("ssh-") else self._age
            problems += identities.problems
            with suppress(pyrage.DecryptError):
                return envelope.open(pyrage.decrypt(wrapped.encode(), identities.usable))
        if envelope.other_key_types:
            return decrypt_with_sops(envelope, f"the file is encrypted with {' and '.join(envelope.other_key_types)}")
        if self._age.needs_sops:
            return decrypt_with_sops(envelope, "an age identity here needs a plugin or a passphrase")
        recipients = ", ".join(visible(recipient[:80]) for recipient in list(envelope.age)[:5])
        raise SecretError(
            f"no key here opens the file, which is encrypted for {recipients}; put the matching age key in "
            f"{key_file()} (SOPS_AGE_KEY_FILE), or add this machine's recipient to .sops.yaml and deposit the secret "
            "again" + "".join(f"; {problem}" for problem in dict.fromkeys(problems))
        )

    @cached_property
    def _ssh(self) -> Identities:
        # A person's SSH keys are read only if a file is encrypted for one.
        return find_ssh_identities()


def check_envelope(data: bytes) -> None:
    """Refuse what can be told without a key: plaintext, conflict markers, or no sops file of a secret."""
    read_envelope(data)


def encrypt(secret: Secret, path: str, sops_config: bytes) -> bytes:
    """The file for `path` in the repository, for the keys that `.sops.yaml` names. Needs no private key."""
    if not secret.value or not all(secret.origins):
        raise SecretError(f"the secret's {'origin' if secret.value else 'value'} is empty; give one")
    try:
        value, *origins = (Plain(text.encode()) for text in (secret.value, *secret.origins))
    except UnicodeEncodeError:
        raise SecretError("the secret is not UTF-8 text; encode it as base64 first") from None
    return _seal({"value": value, "origin": origins[0] if len(origins) == 1 else origins}, path, sops_config)


def rekey(data: bytes, path: str, sops_config: bytes, keyring: Keyring) -> bytes:
    """The same fields for the keys that `.sops.yaml` names now, under a data key that no former recipient knows."""
    return _seal(keyring.open(read_envelope(data)), path, sops_config)


def _seal(tree: Tree, path: str, sops_config: bytes) -> bytes:
    rule = rule_for(path, sops_config)
    recipients = {text: _recipient(text) for text in rule.age_only}
    if not recipients or None in recipients.values():
        return encrypt_with_sops(tree, rule)
    data_key = os.urandom(32)
    wrapped = {text: pyrage.encrypt(data_key, [key], armored=True).decode() for text, key in recipients.items()}
    return write_envelope(tree, data_key, wrapped)


def _recipient(text: str) -> Any:
    """The public key, or None for a plugin's (`age1<plugin>1…`), which is left to sops."""
    if text.startswith("age1") and text.count("1") > 1 and len(text) > 62:
        return None
    try:
        return (pyrage.ssh if text.startswith("ssh-") else pyrage.x25519).Recipient.from_str(text)
    except pyrage.RecipientError:
        # Only the start is shown: the usual slip is to paste the private key.
        raise SecretError(
            f".sops.yaml: {text[:15]!r}… is no age recipient; give the public key, which starts with age1 or ssh-"
        ) from None
