"""One rewrite, how to run it on one input, and what may be found of it."""
