"""The config repository's commits."""
