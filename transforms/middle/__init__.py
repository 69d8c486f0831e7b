"""Passes that make a model smaller."""
