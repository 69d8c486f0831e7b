"""Rules that replace random ops, when asked to."""
