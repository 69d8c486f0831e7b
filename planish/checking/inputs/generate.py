"""Generates inputs that a model accepts."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from xdsl.ir import Attribute

from planish.analysis.input_roles import Role, roles_of
from planish.checking.inputs.sizes import Dimensions, Sizes, element_tensor, size_at
from planish.dialects import dims, nn
from planish.dialects.attributes import MapType, OptionalType, SequenceType
from planish.dialects.cache_ports import is_named_as_padding
from planish.dialects.dtypes import BOOL, BY_MLIR, STRING, UNKNOWN, Array, DType, dtype_of
from planish.dialects.inference import facts, walk
from planish.dialects.model import Port
from planish.execution.errors import Unsupported
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds, with_text
from planish.support.option_names import option

_WORDS = np.array(["a", "The", "graph", "", "two words", "é"], object)
_SMALL_INTEGER = 9


@dataclass(frozen=True)
class ValueStyle:
    """The distribution that a trial's values are drawn from."""

    name: str
    spread: float = 1
    """The standard deviation of floats. With 0, integers are zeros as well."""
    integers: int = _SMALL_INTEGER
    """How large a plain integer may be."""
    signed: bool = False
    """Whether integers may be negative, and some floats are whole numbers, zeros among them."""
    positive: bool = False
    padding: Literal["left", "right"] | None = None
    keeps_defaults: bool = False
    is_edge: bool = False

    @property
    def is_large(self) -> bool:
        return self.spread > 10


class InputGenerator:
    def __init__(self, model: LoadedModel, given: Feeds) -> None:
        self.dimensions = Dimensions(model)
        self.given = given
        self.ports = [port for port in model.inputs if port.name not in given]
        for name, value in given.items():
            if isinstance(value, np.ndarray):
                self.dimensions.fix_shape(name, value.shape)
        self.sizes_depend_on_data = self._sizes_depend_on_data(model)
        self._roles = roles_of(
            model.function, self.ports, sizes_depend_on_data=self.sizes_depend_on_data
        )
        self._scattered = self._masks_of_another_kind()

    def _masks_of_another_kind(self) -> set[str]:
        """Finds the masks beside a padding mask of their shape, which may mark any tokens."""
        roles, shapes = self._roles, self.dimensions.shapes
        masks = [name for name, role in roles.items() if role.is_mask or role.may_be_mask]
        masks.sort(key=lambda name: not is_named_as_padding(name))
        first = {shapes[name]: name for name in reversed(masks)}
        return set(masks) - set(first.values())

    def _sizes_depend_on_data(self, model: LoadedModel) -> bool:
        """Whether values may decide sizes, so that large ones could take any time and memory."""
        for op in walk(model.function):
            if isinstance(op, nn.Loop) and op.trips is None:
                return True
            if isinstance(op, nn.Loop | nn.Range | nn.Broadcast | nn.Tile | nn.Pad | nn.Resize):
                shape = facts(op.results[0]).shape if op.results else ()
                used = set().union(*map(dims.symbols, shape or ()))
                if shape is None or not used <= self.dimensions.symbols.keys():
                    return True
        return False

    def element_count(self, sizes: Sizes) -> int:
        return max((math.prod(self._shape(port, sizes)) for port in self.ports), default=0)

    def _shape(self, port: Port, sizes: Sizes) -> tuple[int, ...]:
        return tuple(max(size_at(dim, sizes) or 0, 0) for dim in self.dimensions.shapes[port.name])

    def make(self, sizes: Sizes, style: ValueStyle, number: int, seed: int = 0) -> dict[str, Any]:
        """Returns the inputs of the trial with this number."""
        feeds = dict(self.given)
        flags = number  # they count in binary, so that their first combinations all come up
        sequence_length = self._sequence_length(sizes)
        for index, port in enumerate(self.ports):
            flag = flags % 2 == 0
            if facts(port.value).dtype is BOOL:
                flags >>= 1
            rng = np.random.default_rng([seed, number, index])
            role, shape = self._roles[port.name], self._shape(port, sizes)
            scatters = port.name in self._scattered
            filler = _Filler(role, style, shape, rng, flag, sizes, sequence_length, scatters)
            if (default := port.default) is None:
                if (dtype := element_tensor(port).dtype) is UNKNOWN:
                    cause = f"the input '{port.name}' has no known type; pass {option('data')}"
                    raise Unsupported(cause)
                feeds[port.name] = filler.value(port.value.type, dtype)
            elif not style.keeps_defaults:
                feeds[port.name] = filler.varied_default(with_text(default.array()))
        return feeds

    def _sequence_length(self, sizes: Sizes) -> int:
        """The size of the axis that a length input is assumed to refer to."""
        lengths = [size for symbol, size in sizes.items() if symbol not in self.dimensions.batches]
        shapes = self.dimensions.shapes.values()
        lengths = lengths or [size_at(shape[1], sizes) or 1 for shape in shapes if len(shape) > 1]
        return min(lengths, default=_SMALL_INTEGER)


@dataclass
class _Filler:
    """Makes the value of one input in one trial."""

    role: Role
    style: ValueStyle
    shape: tuple[int, ...]
    rng: np.random.Generator
    flag: bool
    sizes: Sizes
    sequence_length: int
    scatters: bool
    """Whether a mask's ones may be anywhere."""

    def value(self, type: Attribute, dtype: DType) -> Any:
        if isinstance(type, OptionalType):
            return None if self.style.spread == 0 else self.value(type.element, dtype)
        if isinstance(type, SequenceType):
            return [self.value(type.element, dtype) for _ in range(self.rng.integers(2, 5))]
        if isinstance(type, MapType):
            keys = _WORDS.tolist() if BY_MLIR.get(type.key) is STRING else range(len(_WORDS))
            return {key: self.array(dtype).flat[0] for key in keys}
        return self.array(dtype)

    def varied_default(self, default: Array) -> Array:
        """Varies a default. A float one may be a weight, which must keep its size and its sign."""
        dtype = dtype_of(default)
        if not dtype.is_float:
            self.shape = default.shape
            return self.array(dtype)
        varied = default.astype(float) * self.rng.uniform(0.5, 1.5, default.shape)
        return np.asarray(varied if varied.any() else self.rng.random(default.shape), dtype.numpy)

    def array(self, dtype: DType) -> Array:
        role, style = self.role, self.style
        if dtype is STRING:
            return np.asarray(self.rng.choice(_WORDS, self.shape), object)
        if role.is_mask or (role.may_be_mask and not style.is_edge):
            data = self._mask()
        elif dtype is BOOL:
            is_flag = math.prod(self.shape) == 1
            data = np.full(self.shape, self.flag) if is_flag else self.rng.random(self.shape) < 0.5
        elif role.tables:
            data = self._spanning(*self._index_range(dtype))
        elif role.is_length:
            data = self._spanning(min(1, self.sequence_length), self.sequence_length)
        elif role.is_scale:
            data = self.rng.uniform(0.7, 1.2, self.shape)
        elif dtype.is_integer:
            data = self._integers(dtype)
        else:
            data = self._floats() + 1j * self._floats() if dtype.kind == "c" else self._floats()
        with np.errstate(over="ignore"):
            return np.asarray(data).astype(dtype.numpy)

    def _mask(self) -> Array:
        """Makes a mask of ones padded with zeros. No row is empty; the first of several is full."""
        *rows, length = self.shape or (1,)
        if self.scatters and self.style.padding is not None:
            draws = self.rng.random((*rows, length))
            least = draws.min(-1, keepdims=True, initial=1)
            return np.reshape((draws < 0.6) | (draws == least), self.shape)
        kept = self.rng.integers(1, max(length, 2), (*rows, 1))
        if self.style.padding is None:
            kept[...] = length
        elif kept.size > 1:
            kept.flat[0] = length
        mask = np.arange(length) < kept
        return (mask[..., ::-1] if self.style.padding == "left" else mask).reshape(self.shape)

    def _index_range(self, dtype: DType) -> tuple[int, int]:
        least, most = 0, _largest(dtype)
        for table in self.role.tables:
            size = size_at(table.size, self.sizes)
            least = max(least, -(table.low // table.factor))
            most = min(most, ((2 if size is None else size) - 1 - table.high) // table.factor)
        if self.style.spread == 0 or self.style.integers <= 1:
            most = min(most, least + (self.style.integers if self.style.spread else 0))
        return least, max(least, most)

    def _spanning(self, least: int, most: int) -> Array:
        """Returns integers in a range, with both of its ends among them."""
        data = np.asarray(self.rng.integers(least, most, self.shape, endpoint=True))
        if data.size > 1 or self.role.is_length:
            data.flat[-1:], data.flat[:1] = least, most
        return data

    def _integers(self, dtype: DType) -> Array:
        most = min(self.style.integers, _largest(dtype))
        if self.style.spread == 0 or not most:
            return np.full(self.shape, int(self.role.is_divisor))
        if self.role.is_control:
            most = min(most, _SMALL_INTEGER)
        elif dtype.bits == 8 and most > 1:  # pixels, or quantized values
            most = _largest(dtype)
        data = self.rng.integers(1, most, self.shape, endpoint=True)
        if self.style.signed and dtype.kind == "i":
            data = data * self.rng.choice([-1, 1], self.shape)
        return np.asarray(data)

    def _floats(self) -> Array:
        if self.style.positive:
            return np.asarray(self.rng.uniform(0.05, 0.95, self.shape))
        data = np.asarray(self.rng.standard_normal(self.shape) * self.style.spread)
        if self.style.signed:
            luck = self.rng.random(self.shape)
            data = np.where(luck < 0.1, 0, np.where(luck < 0.2, np.round(data), data))
        return data + 0.0  # no negative zeros, which rounding rules need not keep


def _largest(dtype: DType) -> int:
    return (1 << min(dtype.bits - (dtype.kind == "i"), 62)) - 1
