"""The first format. A new store is created from the schema and stamped with the newest revision."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    """No store is older than this."""
