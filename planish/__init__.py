"""Planish: a neural-network graph optimizer."""
