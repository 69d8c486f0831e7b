"""The inputs of a check: given by the user, or generated."""
