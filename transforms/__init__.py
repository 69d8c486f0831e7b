"""Internal: the rule base, the scheduler and the passes."""
