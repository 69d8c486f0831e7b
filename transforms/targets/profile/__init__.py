"""A target that a TOML file describes. docs/profiles.md gives the format."""

from pathlib import Path

TARGET = "target:Profile"
PASSES: dict[str, str] = {}

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob("*.toml"))}
"""The profiles that `--target` takes by name."""
