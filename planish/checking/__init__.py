"""Internal: runs and compares models. It knows nothing of the rules that it judges."""
