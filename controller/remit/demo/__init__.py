"""`remit demo`: the real controller on a copy of the example, narrated."""
