"""A folder in, a folder out: the commands on each model of a folder."""
