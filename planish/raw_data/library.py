"""Loads a model's tokenizer, preprocessor and settings with transformers, which owns them."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from textwrap import shorten
from typing import Any

from planish.formats.model_folder import side_file
from planish.support.errors import PlanishError

TOKENIZER = "tokenizer.json", "tokenizer_config.json", "vocab.txt", "vocab.json", "spiece.model"
PREPROCESSOR = "preprocessor_config.json", "processor_config.json"
GENERATION = "generation_config.json", "config.json"
_LONGEST_CAUSE = 300


class Unsuited(PlanishError):
    """The model takes no such data, though another part of its folder may."""


def imported(package: str) -> Any:
    try:
        with quiet():
            return import_module(package)
    except (ImportError, OSError) as error:  # soundfile loads a library of the system
        cause = f"raw data needs the extra `data`, as in pip install 'planish[data]': {error}"
        raise PlanishError(cause) from error


def found(model: Path | None, names: tuple[str, ...]) -> Path | None:
    """The first of these files that the model has."""
    return next(filter(None, (side_file(model, name) for name in names if model)), None)


def required(model: Path | None, names: tuple[str, ...], what: str) -> Path:
    if file := found(model, names):
        return file
    if model is None:
        raise Unsuited(f"{what}, so give the model as the path of a file that has it beside it")
    raise Unsuited(f"{what}, but no {names[0]} lies beside the model", str(model))


def loaded(loader: str, file: Path, **more: Any) -> Any:
    """Calls `from_pretrained` on the file's folder. It runs no code and fetches nothing."""
    with calling_library(f"{loader} cannot load it", file):
        try:
            return getattr(imported("transformers"), loader).from_pretrained(
                str(file.parent), local_files_only=True, trust_remote_code=False, **more
            )
        except ValueError as error:
            if "trust_remote_code" not in str(error):  # the library advises that argument
                raise
            cause = "it needs the model's own Python code, which is never run; give arrays instead"
            raise PlanishError(cause, str(file)) from error


@contextmanager
def calling_library(failure: str, place: object) -> Iterator[None]:
    """Words the libraries' errors, which have no common class."""
    try:
        with quiet():
            yield
    except (PlanishError, MemoryError):
        raise
    except Exception as error:
        cause = shorten(str(error), _LONGEST_CAUSE) or type(error).__name__
        raise PlanishError(f"{failure}: {cause}", str(place)) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Keeps the libraries' advice to programmers from users."""
    level = logging.root.manager.disable
    logging.disable(max(level, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
