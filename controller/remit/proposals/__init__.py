"""Changes to the config repository, pinned by commit hash."""
