"""Post-training quantisation, as `calibrate`, `plan` and `apply`. `driver.py` runs them in order.

A level is a quantised value: the integer that stands for `(level - zero_point) * scale`.
"""
