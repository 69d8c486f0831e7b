"""One module for each family of the catalog, run in that family's environment.

A model is written by the function of its name, which takes the path. Every one is seeded.
"""
