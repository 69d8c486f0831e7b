"""Rules that make a model smaller, whatever the target."""
