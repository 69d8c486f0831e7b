"""Shows that a graph takes another size where its input had a fixed one, other than 1.

An exporter that knows a size writes it into shapes, bounds and constants. Such a graph often still
runs at another size, and gives wrong results.
"""
