"""Rules that leave out the work whose results nobody reads."""
