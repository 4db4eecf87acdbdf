"""The one path of a call, and the approvals on it."""
