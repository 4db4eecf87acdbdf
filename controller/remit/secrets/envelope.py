"""The sops file format, narrowed to files in which every value is encrypted.

A file's selectors, key names and type tags are outside its MAC, and the MAC joins values with nothing between them.
So none of them is trusted: a value counts only if it decrypts under its own path, and plain values are refused.
"""

import base64
import hashlib
import hmac
import io
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from remit.config.yamlfile import YamlError, read_yaml
from remit.secrets.errors import DEPOSIT_AGAIN, SecretError, altered

Tree = dict[str, Any]

_BASE64 = r"((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)"
_SEALED = re.compile(rf"ENC\[AES256_GCM,data:{_BASE64},iv:{_BASE64},tag:{_BASE64},type:([a-z]+)\]")
_CONFLICT_MARKER = re.compile(rb"^(?:<{7}|={7}|>{7})(?:\s|$)", re.MULTILINE)
_OTHER_KEY_TYPES = ("key_groups", "pgp", "kms", "gcp_kms", "hckms", "azure_kv", "hc_vault")
_TAG_BYTES = 16


@dataclass(frozen=True, slots=True)
class Plain:
    """A decrypted value with the type that sops noted for it."""

    data: bytes = field(repr=False)
    kind: str = "str"

    def text(self) -> str:
        try:
            text = self.data.decode()
        except UnicodeDecodeError:
            raise SecretError(f"the secret is not UTF-8 text; encode it as base64 and {DEPOSIT_AGAIN}") from None
        # sops stores YAML's `true` as `True`.
        return text.lower() if self.kind == "bool" and text in ("True", "False") else text


@dataclass(frozen=True, slots=True)
class Envelope:
    tree: Tree
    metadata: Tree

    @property
    def age(self) -> dict[str, str]:
        """The data key, wrapped for each age recipient."""
        return {entry["recipient"]: entry["enc"] for entry in self.metadata.get("age") or ()}

    @property
    def other_key_types(self) -> list[str]:
        return [name for name in _OTHER_KEY_TYPES if self.metadata.get(name)]

    def open(self, data_key: bytes) -> Tree:
        """The tree with `Plain` leaves, once the MAC has been checked."""
        digest = hashlib.sha512(hashlib.sha256(b"sops").digest() if self.metadata.get("mac_only_encrypted") else b"")

        def open_leaf(sealed: str, path: str) -> Plain:
            plain = _decrypt(sealed, data_key, path)
            digest.update(plain.data)
            return plain

        tree: Tree = map_leaves(self.tree, open_leaf)
        mac = _decrypt(self.metadata["mac"], data_key, self.metadata["lastmodified"])
        if not hmac.compare_digest(mac.data, digest.hexdigest().upper().encode()):
            raise altered()
        return tree


def map_leaves(node: Any, change: Callable[[Any, str], Any], path: str = "") -> Any:
    """Change each value in document order. Like the MAC, this passes over empty values and a list's comments."""
    if isinstance(node, dict):
        return {key: map_leaves(child, change, f"{path}{key}:") for key, child in node.items()}
    if isinstance(node, list):
        return [map_leaves(child, change, path) for child in node if not _is_comment(child)]
    return node if node is None or node == "" else change(node, path)


def read_envelope(data: bytes) -> Envelope:
    if _CONFLICT_MARKER.search(data):
        raise SecretError(f"the file has merge conflict markers; keep one side's whole file, or {DEPOSIT_AGAIN}")
    try:
        document = read_yaml(data).value
    except YamlError as error:
        # The parser's own words may quote the file, which may be plaintext.
        raise SecretError(f"this is no sops file: line {error.line} is not valid YAML; {DEPOSIT_AGAIN}") from None
    if not document:
        raise SecretError(f"the file is empty; {DEPOSIT_AGAIN}")
    if not isinstance(document, dict) or "sops" not in document:
        raise SecretError(
            f"the file is not encrypted with sops; {DEPOSIT_AGAIN}, and replace the credential if it was pushed"
        )
    fields = {key: child for key, child in document.items() if key != "sops"}
    envelope = Envelope(map_leaves(fields, _require_sealed), document["sops"])
    if not _has_sound_metadata(envelope):
        raise SecretError(f"the file's `sops` section is incomplete; restore the file from git or {DEPOSIT_AGAIN}")
    if not _is_text(envelope.tree.get("value")):
        raise SecretError(f"the file needs a `value` that is one text and not empty; {DEPOSIT_AGAIN}")
    if not all(map(_is_text, origins_in(envelope.tree))):
        raise SecretError(f"`origin` must be a text or a list of texts, none empty; {DEPOSIT_AGAIN}")
    return envelope


def origins_in(tree: Tree) -> list[Any]:
    origin = tree.get("origin", [])
    return origin if isinstance(origin, list) else [origin]


def write_envelope(tree: Tree, data_key: bytes, age: dict[str, str]) -> bytes:
    """A sops file of a tree with `Plain` leaves. `age` holds the data key, wrapped for each recipient."""
    from ruamel.yaml import YAML
    from ruamel.yaml.scalarstring import LiteralScalarString

    digest = hashlib.sha512()

    def seal_leaf(plain: Plain, path: str) -> str:
        digest.update(plain.data)
        return _encrypt(plain, data_key, path)

    document = map_leaves(tree, seal_leaf)
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    document["sops"] = {
        "age": [{"recipient": recipient, "enc": LiteralScalarString(wrapped)} for recipient, wrapped in age.items()],
        "lastmodified": now,
        "mac": _encrypt(Plain(digest.hexdigest().upper().encode()), data_key, now),
        "unencrypted_suffix": "_unencrypted",
        "version": "3.9.0",
    }
    yaml, output = YAML(), io.BytesIO()
    yaml.width = 2**30
    yaml.dump(document, output)
    return output.getvalue()


def _is_text(node: object) -> bool:
    return isinstance(node, str) and node != ""


def _is_comment(node: object) -> bool:
    return isinstance(node, str) and node.endswith(",type:comment]") and bool(_SEALED.fullmatch(node))


def _require_sealed(leaf: object, path: str) -> str:
    if isinstance(leaf, str) and _SEALED.fullmatch(leaf):
        return leaf
    raise SecretError(
        f"the field {path.partition(':')[0][:60]!r} is not encrypted, and every field of a secret must be; "
        f"{DEPOSIT_AGAIN}"
    )


def _has_sound_metadata(envelope: Envelope) -> bool:
    try:
        texts = [envelope.metadata["lastmodified"], *envelope.age, *envelope.age.values()]
        has_mac = _SEALED.fullmatch(envelope.metadata["mac"])
    except (KeyError, TypeError):
        return False
    return bool(has_mac and all(map(_is_text, texts)) and (envelope.age or envelope.other_key_types))


def _decrypt(sealed: str, data_key: bytes, context: str) -> Plain:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    *parts, kind = _SEALED.findall(sealed)[0]
    data, nonce, tag = map(base64.b64decode, parts)
    try:
        return Plain(AESGCM(data_key).decrypt(nonce, data + tag, context.encode()), kind)
    except (InvalidTag, ValueError):
        raise altered() from None


def _encrypt(plain: Plain, data_key: bytes, context: str) -> str:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = os.urandom(32)
    sealed = AESGCM(data_key).encrypt(nonce, plain.data, context.encode())
    data, iv, tag = (base64.b64encode(part).decode() for part in (sealed[:-_TAG_BYTES], nonce, sealed[-_TAG_BYTES:]))
    return f"ENC[AES256_GCM,data:{data},iv:{iv},tag:{tag},type:{plain.kind}]"
