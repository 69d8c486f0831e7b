"""Fusions into activations and softmax."""
