"""Internal: the `planish` and `planish-opt` commands."""
