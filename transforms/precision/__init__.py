"""Passes that change the element type in which a model computes."""
