"""The target `legacy`, and the passes that lower to its layers."""
