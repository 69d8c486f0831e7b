"""What rules and decompositions share: builders, constants, and ways to read arithmetic."""
