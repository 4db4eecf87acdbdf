"""A tool-calling loop for any agent that has a `model`. It uses only the agent's own HTTP API."""

from remit.doctor.loop.running import Outcome, run_loop

__all__ = ["Outcome", "run_loop"]
