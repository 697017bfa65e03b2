"""Charts drawn from a typed spec."""
