"""Credentials: sops files bound to an origin, the keys that open them, and redaction of their echoes."""
