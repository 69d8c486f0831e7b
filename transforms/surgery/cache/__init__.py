"""`--kv-cache`: a causal model of whole texts becomes one that takes only the new tokens."""
