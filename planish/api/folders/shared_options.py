"""Gives each model of a folder the options that apply to it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from planish.api.folders.parts import ModelPart
from planish.support.errors import Inapplicable, PlanishError
from planish.support.option_names import option
from planish.support.options import Given

_NAMED_BEFORE_A_COLON = ("input_shapes", "mean", "scale", "layout")


class SharedOptions:
    """A name or a switch must suit one of the models. It is left out for the others."""

    def __init__(self, given: Given, parts: Sequence[ModelPart]) -> None:
        self._given = {part.name: given for part in parts}
        self._left_out = defaultdict[str, dict[str, Inapplicable]](dict)
        if len({part.inputs for part in parts}) > 1:
            _require_names(given)

    def of(self, part: ModelPart) -> Given:
        return self._given[part.name]

    def leave_out(self, part: ModelPart, error: Inapplicable) -> None:
        """Drops the option that does not apply. It raises if no model is left to take it."""
        if (fewer := _without(self.of(part), error)) is None:
            raise error
        self._given[part.name] = fewer
        words = option(error.keyword or "", *filter(None, [error.name]))
        (errors := self._left_out[words])[part.name] = error
        if len(errors) == len(self._given):
            raise _for_none(words, list(errors.values())) from None

    def notes(self) -> list[str]:
        notes = []
        for words, errors in self._left_out.items():
            if next(iter(errors.values())).name is not None:
                notes.append(f"{words} is not in {', '.join(errors)}")
            else:
                notes += (f"{name} goes without {each.message}" for name, each in errors.items())
        return notes


def _require_names(given: Given) -> None:
    """The only float input of a decoder is no picture, though a flag with no name would take it."""
    unnamed = [key for key in _NAMED_BEFORE_A_COLON if ":" not in str(given.get(key, ":")[0])]
    unnamed += ["reverse_channels"] * (given.get("reverse_channels") is True)
    unnamed += ["output_slice" for word in given.get("output_slice", ()) if word.startswith("[")]
    if unnamed:
        cause = "the folder's models differ in their inputs"
        raise PlanishError(f"{cause}, so give {option(unnamed[0])} the name of what it changes")


def _without(given: Given, error: Inapplicable) -> Given | None:
    """Returns None if the error is about nothing that was given."""
    keyword = "dims" if error.keyword == "dim" and "dims" in given else error.keyword
    if keyword is None or keyword not in given:
        return None
    others = {key: value for key, value in given.items() if key != keyword}
    if error.name is None:
        return others
    old = given[keyword]
    if isinstance(old, Mapping):
        rest: Any = {name: value for name, value in old.items() if name != error.name}
    else:
        starts = tuple(error.name + separator for separator in ":=[")
        rest = tuple(word for word in old if word != error.name and not word.startswith(starts))
    if len(rest) == len(old):
        return None
    return others | {keyword: rest} if rest else others


def _for_none(words: str, errors: Sequence[Inapplicable]) -> PlanishError:
    if len(errors) == 1:
        return errors[0]
    lines = [f"{words} applies to no model of the folder", *map(str, errors)]
    return PlanishError("\n  ".join(lines))
