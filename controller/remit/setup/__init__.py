"""The wizard that connects a system."""
