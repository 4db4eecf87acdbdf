"""Talking to a controller over HTTP."""
