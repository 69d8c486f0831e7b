"""Fusions into attention and rotary embedding."""
