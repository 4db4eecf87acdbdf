"""A private certificate authority."""

import ssl

import trustme


class Authority:
    def __init__(self, name="127.0.0.1"):
        authority = trustme.CA()
        self.pem = authority.cert_pem.bytes()
        self.leaf = authority.issue_cert(name)
        self.server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.leaf.configure_cert(self.server_context)
