"""Internal: ties what a check finds, or a user asks about, to the rules that ran."""
