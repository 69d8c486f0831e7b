"""Rewrites a model into the ops that its target accepts."""
