"""Proves a rewrite with z3, by running the ops' own NumPy semantics on symbols."""
