"""Turns a statically quantised model into integer arithmetic, still in nn ops.

Each rule moves a dequantisation further down or a quantisation further up, until the two meet.
"""
