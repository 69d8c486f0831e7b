"""Declares an option once, as a dataclass's field. Its flag and its keyword both derive from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, fields
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias, TypeVar

from planish.support.parsers import SWITCH, ValueParser

_T = TypeVar("_T")


class Section(StrEnum):
    """A heading in `--help`."""

    RESULT = "the result"
    QUANTIZING = "quantising"
    TARGET = "where it must run"
    REWRITES = "choosing rewrites"
    CHECK = "checking the result"
    IMAGES = "images as data, for a model without a preprocessor"
    SURGERY = "model surgery"


class Declaration(NamedTuple):
    default: Any
    parser: ValueParser
    section: Section
    help: str
    metavar: str | None
    choices: Sequence[str] | None
    flags: Sequence[str]
    annotation: Any = Any

    @property
    def description(self) -> str:
        return self.help.format(self.default)


Declarations: TypeAlias = Mapping[str, Declaration]
"""Options by their keywords."""
Given: TypeAlias = Mapping[str, Any]
"""The parsed values of the options that a user gave, by their keywords."""


def declare(
    default: _T,
    parser: ValueParser,
    section: Section,
    help: str,
    metavar: str | None = None,
    *,
    choices: Sequence[str] | None = None,
    flags: Sequence[str] = (),
) -> _T:
    """A field that users set. In `help`, `{}` stands for the default.

    `flags` is for an option with aliases, or whose flag does not follow from the field's name.
    """
    declaration = Declaration(default, parser, section, help, metavar, choices, flags)
    return field(default=default, metadata={Declaration: declaration})


def switch(section: Section, help: str) -> bool:
    """A field that is false unless the user sets it."""
    return declare(False, SWITCH, section, help)


def declarations(*groups: type, without: Collection[str] = ()) -> dict[str, Declaration]:
    """The options that these dataclasses declare."""
    return {
        each.name: each.metadata[Declaration]._replace(annotation=each.type)
        for group in groups
        for each in fields(group)
        if Declaration in each.metadata and each.name not in without
    }


def filled(group: type[_T], given: Given) -> _T:
    """The dataclass `group`, with the values that were given for its options."""
    return group(**{name: given[name] for name in declarations(group) if name in given})
