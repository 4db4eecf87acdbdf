"""The work record: counted facts about one agent, with no payloads."""
