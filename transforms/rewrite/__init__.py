"""The bases of rules and passes, the scheduler, and what a target must answer."""
