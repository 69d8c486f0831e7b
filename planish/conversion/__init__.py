"""Conversions between the nn dialect and others, one folder each."""
