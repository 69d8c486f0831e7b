"""Fusions into normalisations."""
