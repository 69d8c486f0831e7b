"""A target that a TOML file describes. docs/profiles.md gives the format."""
