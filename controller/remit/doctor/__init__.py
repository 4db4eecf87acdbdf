"""The Doctor: from an agent's work record to a proposal."""
