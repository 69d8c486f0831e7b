"""What can be shown of a graph without running it: ranges, axes, masks and inputs' roles."""
