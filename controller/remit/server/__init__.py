"""The controller's wiring and its HTTP faces."""
