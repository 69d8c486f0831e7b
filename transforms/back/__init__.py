"""Passes that fit a model to its target."""
