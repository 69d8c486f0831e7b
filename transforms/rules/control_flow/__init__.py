"""Rules for branches, loops and sequences."""
