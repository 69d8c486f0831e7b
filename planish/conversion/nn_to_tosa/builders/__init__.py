"""Builds TOSA ops, for the integer rules and the lowerings."""
