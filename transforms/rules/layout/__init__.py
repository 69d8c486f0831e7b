"""Rules that compose and cancel ops that only move data."""
