"""Converts StableHLO, as its specification defines it, into nn ops."""
