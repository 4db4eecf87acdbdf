"""The web console: pages over the same services and permissions as the CLI."""

SECTIONS = (
    *("inbox", "proposals", "agents", "systems", "connect", "autopilot", "record", "commits", "status", "tokens"),
    *("sign-in", "sign-out", "live", "static"),
)
"""The first segment of each of its paths, so that a server can route to it before importing it."""

SIGN_IN_STATE = "console."
"""Starts the `state` of a single sign-on that began here, so that the provider's answer is sent back here."""
