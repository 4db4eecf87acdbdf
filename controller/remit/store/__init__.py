"""Runtime state and the record, on SQLite or PostgreSQL."""
