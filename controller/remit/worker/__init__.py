"""`remit work`: running an agent program for each wake-up."""
