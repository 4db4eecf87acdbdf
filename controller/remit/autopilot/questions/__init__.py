"""Decides whether an answer is the option that its question recommended. Whatever is unclear goes to a person."""

from remit.autopilot.questions.answers import Verdict
from remit.autopilot.questions.classify import Question, classify_answer, classify_markdown

__all__ = ["Question", "Verdict", "classify_answer", "classify_markdown"]
