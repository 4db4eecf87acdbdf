"""Remit, measured. `make benchmark` runs all of it."""
