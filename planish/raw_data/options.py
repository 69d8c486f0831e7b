"""The options for raw data. It imports little, since every command declares them."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from planish.support import parsers
from planish.support.options import Given, Section, declare, filled


def _numbers(value: Any) -> tuple[float, ...]:
    listed = value.split(",") if isinstance(value, str) else np.ravel(value)
    numbers = tuple(map(parsers.NUMBER.parse, listed))
    if len(numbers) not in (1, 3) or not all(map(math.isfinite, numbers)):
        raise ValueError
    return numbers


def _divisors(value: Any) -> tuple[float, ...]:
    if not all(numbers := _numbers(value)):
        raise ValueError
    return numbers


def _size(value: Any) -> tuple[int, int]:
    listed = value.lower().replace("x", ",").split(",") if isinstance(value, str) else value
    sizes = list(map(parsers.INTEGER.parse, np.ravel(listed).tolist()))
    if len(sizes) not in (1, 2) or not all(0 < size <= 1 << 14 for size in sizes):
        raise ValueError
    return sizes[0], sizes[-1]


@dataclass(frozen=True)
class ImageOptions:
    """They say how to feed images to a model, which they leave as it is."""

    image_mean: tuple[float, ...] | None = declare(
        None,
        parsers.ValueParser(_numbers, "one number or three"),
        Section.IMAGES,
        "subtract these from the pixels: 0 to 255, or 0 to 1 if all the numbers are fractions",
        "A,B,C",
    )
    image_scale: tuple[float, ...] | None = declare(
        None,
        parsers.ValueParser(_divisors, "one number or three, other than 0"),
        Section.IMAGES,
        "then divide them by these",
        "A,B,C",
    )
    image_size: tuple[int, int] | None = declare(
        None,
        parsers.ValueParser(_size, "a height and a width, from 1 to 16384"),
        Section.IMAGES,
        "where the model leaves it open",
        "H,W",
    )
    image_channels: str | None = declare(
        None, parsers.WORD, Section.IMAGES, "their order (default: rgb)", choices=("rgb", "bgr")
    )


def with_raw_data(given: Given, model: object, *, calibrates: bool = False) -> Given:
    """Returns `given` with any texts, images or recordings in its data made ready for `model`."""
    if (
        not isinstance(given.get("data"), str | list)
        and filled(ImageOptions, given) == ImageOptions()
    ):
        return given
    from planish.raw_data.files import raw_files

    if not (files := raw_files(given)):
        return given
    from planish.raw_data.chain import Chain

    path = Path(model) if isinstance(model, str | os.PathLike) else None
    return Chain(files, given, calibrates).with_data_for(path)
