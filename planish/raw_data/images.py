"""Gives images to a model through its preprocessor or, without one, as the options say."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from planish.checking.inputs.sources import Arrays
from planish.dialects import dims
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.raw_data import library
from planish.raw_data.files import MEDIA, shuffled
from planish.raw_data.options import ImageOptions
from planish.raw_data.preparing import Preparation
from planish.support.errors import PlanishError
from planish.support.files import reporting
from planish.support.option_names import option
from planish.support.options import filled
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery import Surgery
from planish.transforms.surgery.channels import ChannelAxes
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.surgery.for_target import implied_sizes
from planish.transforms.surgery.preprocessing import numbers_in

_ASSUMED_SIZE = 224
_WHITE = 255
_ENDS = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}


class ImagePreparation(Preparation[Path]):
    most = 128

    def open(self, files: Sequence[Path]) -> None:
        self._options = options = filled(ImageOptions, self.settings.given)
        surgery = filled(Surgery, self.settings.given)
        self._find_port()
        self.items = shuffled([(str(path), path) for path in self.chosen(files, "images", _check)])
        self._is_flagged = bool(options.image_mean or options.image_scale)
        file = None if self._is_flagged else library.found(self.path, library.PREPROCESSOR)
        load = self.settings.loaded
        self._processor: Any = file and load("AutoImageProcessor", file, backend="pil")
        order = options.image_channels or ("bgr" if surgery.reverse_channels else "rgb")
        if order not in ("rgb", "bgr"):
            raise PlanishError(f"{option('image_channels')} is rgb or bgr, not '{order}'")
        self._order = order if self._channels == 3 else "grey"
        inside = [*numbers_in(surgery.mean), *numbers_in(surgery.scale)]
        self._scaling = self._own_scaling(inside)
        if not self._processor:
            self._say_assumptions(is_scaled_inside=bool(inside))

    def _find_port(self) -> None:
        interface = Interface(self.model.module, Run())
        axes = ChannelAxes(interface)
        found = [
            (p, axis) for p in self.ports.values() if (axis := self._axis(p, axes)) is not None
        ]
        found = [each for each in found if each[0].name == "pixel_values"] or found
        if len(found) != 1:
            count = "several inputs" if found else "no input"
            raise self.unsuited(f"the model has {count} for an image of 1 or 3 channels")
        [(self._port, axis)] = found
        shape = self.settings.shape_of(self._port)
        implied = dims.substitute(facts(self._port.value).dims[axis], implied_sizes(interface))
        self._channels = shape.pop(axis) or (implied if isinstance(implied, int) else 3)
        if self._channels not in (1, 3):
            raise self.unsuited(f"the model takes {self._channels} channels, so no image")
        self._is_last, self.batch = axis == len(shape), (shape[:-2] or [1])[0] or 1
        self._size = self._options.image_size or (shape[-2], shape[-1])

    def _axis(self, port: Port, axes: ChannelAxes) -> int | None:
        """The axis of the channels, if the port takes an image."""
        shape = self.settings.shape_of(port)
        if len(shape) not in (3, 4) or "mask" in port.name or port.name.startswith("past"):
            return None
        ends = [len(shape) - 3, len(shape) - 1]
        shown = [axis for axis in ends if axis in axes.of_layers(port)]
        counts = (3, 1, None) if len(shape) == 4 else (3,)  # features also have three axes
        return next((a for count in counts for a in shown or ends if shape[a] == count), None)

    def _own_scaling(self, inside: list[float]) -> tuple[int, Array, Array] | None:
        """What stands for white, the mean and the divisor; or None to leave it to the library."""
        mean, scale = self._options.image_mean or (), self._options.image_scale or ()
        if max(len(mean), len(scale)) > self._channels:
            raise self.unsuited("the model takes one channel, so give one mean and one scale")
        if not facts(self._port.value).dtype.is_float:
            white = _WHITE
        elif numbers := [*mean, *scale] or inside:
            are_fractions = max(numbers) <= 1 and any(0 < number < 1 for number in numbers)
            white = 1 if are_fractions else _WHITE
        elif self._processor:
            return None
        else:
            white = 1
        return white, np.array(mean or 0, np.float32), np.array(scale or 1, np.float32)

    def _say_assumptions(self, *, is_scaled_inside: bool) -> None:
        assert self._scaling is not None
        (height, width), (white, *_) = self._size, self._scaling
        size = f"{height} high and {width} wide"
        if not (height or width):
            self._size, size = (_ASSUMED_SIZE,) * 2, f"an assumed {_ASSUMED_SIZE} a side"
        elif not (height and width):
            size = f"{height} high" if height else f"{width} wide"
        pixels = f"pixels from 0 to {white}"
        steps = {"less": self._options.image_mean, "over": self._options.image_scale}
        for word, numbers in steps.items():
            pixels += f", {word} {','.join(f'{n:g}' for n in numbers)}" if numbers else ""
        advice = [option("image_size")] * (not (height or width))
        if facts(self._port.value).dtype.is_float and not (self._is_flagged or is_scaled_inside):
            pixels = f"assumed {pixels}"
            advice += option("image_mean"), option("image_scale")
        cause = "" if self._is_flagged else f"the model has no {library.PREPROCESSOR[0]}, so "
        layout = f"{self._order}, channels {'last' if self._is_last else 'first'}"
        message = f"{cause}images are resized to {size}, as {layout}, with {pixels}"
        self.settings.say(message + (f"; say otherwise with {', '.join(advice)}" if advice else ""))

    def arrays(self, items: Sequence[tuple[str, Path]]) -> Arrays:
        images = [_upright(path, "RGB" if self._channels == 3 else "L") for _, path in items]
        with library.calling_library("the preprocessor fails on this image", items[0][0]):
            made = self._processed(images) if self._processor else {}
            x = made.pop("pixel_values", None)
            if x is None and self._processor:
                raise self.unsuited("the preprocessor gives no pixels")
            x = np.moveaxis(x, -3, -1) if x is not None else self._plain(images)
        x = x[..., ::-1] if self._order == "bgr" else x
        if self._scaling:
            white, mean, scale = self._scaling
            x = (x.astype(np.float32) / (_WHITE // white) - mean) / scale
        x = x if self._is_last else np.moveaxis(x, -1, -3)
        return self.taken(made) | {self._port.name: x[0] if self._port.rank == 3 else x}

    def _plain(self, images: list[Any]) -> Array:
        return np.stack([np.atleast_3d(np.asarray(image)) for image in self._resized(images)])

    def _processed(self, images: list[Any]) -> dict[str, Any]:
        """A size that the model fixes takes the place of the preprocessor's."""
        keywords = {"do_rescale": False, "do_normalize": False} if self._scaling else {}
        made = dict(self._processor(images, return_tensors="np", **keywords))
        own = np.shape(made.get("pixel_values", ()))[-2:]
        if any(wanted not in (None, size) for wanted, size in zip(self._size, own, strict=False)):
            keywords |= {"do_resize": False, "do_center_crop": False, "do_pad": False}
            made = dict(self._processor(self._resized(images), return_tensors="np", **keywords))
        return made

    def _resized(self, images: list[Any]) -> list[Any]:
        """An open side keeps the proportions of the first image."""
        (height, width), (own_width, own_height) = self._size, images[0].size
        factor = height / own_height if height else (width or own_width) / own_width
        size = (
            width or max(round(own_width * factor), 1),
            height or max(round(own_height * factor), 1),
        )
        bilinear = library.imported("PIL.Image").Resampling.BILINEAR
        return [image.resize(size, bilinear) for image in images]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    pillow = library.imported("PIL.Image")
    failure = "the image is damaged, or in a format that Pillow does not read"
    # Of all formats, a file with a false name could start a program such as Ghostscript.
    formats = sorted({f for suffix, f in pillow.registered_extensions().items() if suffix in MEDIA})
    with reporting(path, "read"), path.open("rb") as file, library.calling_library(failure, path):
        try:
            yield pillow.open(file, formats=formats)
        except pillow.UnidentifiedImageError:
            raise PlanishError(failure, str(path)) from None


def _check(path: Path) -> None:
    """Decoding is slow, so an image that ends as its format does is spared that."""
    with _opened(path) as image:
        if end := _ENDS.get(image.format):
            image.fp.seek(-len(end), os.SEEK_END)
        if not end or image.fp.read() != end:
            image.load()
        else:
            image.verify()


def _upright(path: Path, mode: str) -> Any:
    """Returns the image in 8 bits. Opacity is dropped, as transformers does."""
    pillow, operations = library.imported("PIL.Image"), library.imported("PIL.ImageOps")
    with _opened(path) as stored:
        image = operations.exif_transpose(stored)
        if image.mode[0] in "IF":  # `convert` would clip these
            levels = np.asarray(image, np.float32)
            white = 65535 if image.mode != "F" else 1 if levels.max() <= 1 else _WHITE
            image = pillow.fromarray(np.uint8((levels * (_WHITE / white)).round().clip(0, _WHITE)))
        return image.convert(mode)
