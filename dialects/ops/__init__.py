"""The ops of the nn dialect, one module a family."""
