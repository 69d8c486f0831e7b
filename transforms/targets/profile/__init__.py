"""A target that a TOML file describes. docs/targets.md gives the format."""

TARGET = "target:Profile"
PASSES: dict[str, str] = {}
