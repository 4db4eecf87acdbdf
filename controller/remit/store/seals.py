"""Small values that are kept where others can get at them, and that only the holder of the record's key can read."""

import base64
from typing import Any

import orjson
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from remit.store.chain import Chain


class Seal:
    def __init__(self, chain: Chain, *purpose: object) -> None:
        """What was sealed for one purpose opens for no other."""
        self._cipher = AESSIV(b"".join(chain.extend(b"", ["seal", *purpose])))

    def close(self, value: object) -> bytes:
        return self._cipher.encrypt(orjson.dumps(value), None)

    def open(self, sealed: bytes | None) -> Any:
        """None if it is missing or was edited."""
        try:
            return orjson.loads(self._cipher.decrypt(sealed, None)) if sealed else None
        except (InvalidTag, TypeError):  # SQLite lets an edit store text where bytes belong.
            return None

    def close_as_text(self, value: object) -> str:
        """Fit for a cookie."""
        return base64.urlsafe_b64encode(self.close(value)).decode().rstrip("=")

    def open_text(self, text: str) -> Any:
        try:
            return self.open(base64.urlsafe_b64decode(text + "=="))
        except ValueError:
            return None
