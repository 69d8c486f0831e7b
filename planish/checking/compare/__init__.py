"""Compares the interfaces and the outputs of two models."""
