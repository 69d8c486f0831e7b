"""Internal: compares models. Only `blame` knows of the rules that it judges."""
