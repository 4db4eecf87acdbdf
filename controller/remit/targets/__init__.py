"""Performing an action on a target system."""
