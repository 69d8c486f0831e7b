"""Internal: running models and comparing them."""
