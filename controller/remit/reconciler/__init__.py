"""Keeping the running config at the branch's last good commit."""
