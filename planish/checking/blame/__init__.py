"""Internal: finds the rule behind a difference, and explains what the rules did."""
