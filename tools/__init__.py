"""Scripts for those who work on Remit."""
