"""`--skip-padding`: shows that padding reaches no real token, and computes only the real ones."""
