"""Rules of arithmetic and logic."""
