"""The server's certificate, taken up again when it is renewed."""

import asyncio
import logging
import ssl
from pathlib import Path

from remit.errors import Invalid

log = logging.getLogger(__name__)


class Certificate:
    def __init__(self, chain: Path, key: Path) -> None:
        self._files = chain, key
        self._seen = self._contents()
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._load_into(self.context)

    async def renew(self) -> None:
        """New connections get the new certificate. While only one of the two files is replaced, the old one stays."""
        if (contents := await asyncio.to_thread(self._contents)) == self._seen:
            return
        self._seen = contents
        try:
            # A failed load leaves a context with no usable key, so a spare one goes first.
            self._load_into(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            self._load_into(self.context)
            log.info("took up the new certificate in %s", self._files[0])
        except Invalid as error:
            log.warning("keeping the old certificate: %s", error)

    def _contents(self) -> list[bytes]:
        try:
            return [file.read_bytes() for file in self._files]
        except OSError:
            return []

    def _load_into(self, context: ssl.SSLContext) -> None:
        chain, key = self._files
        try:
            context.load_cert_chain(chain, key, password="")
        except OSError as error:
            raise Invalid(
                f"cannot use {chain} with {key} ({getattr(error, 'reason', None) or error.strerror}); "
                "--tls-cert and --tls-key need a PEM certificate chain and its key, with no passphrase"
            ) from None
