"""The config repository as frozen values: bytes in, a `Config` and its problems out."""
