"""Autopilot: people answer only the decisions that are really theirs."""
