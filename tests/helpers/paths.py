"""Where the tests' files are."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
FILECHECK = ROOT / "tests" / "filecheck"
