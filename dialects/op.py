"""The base of every nn op."""

from __future__ import annotations

import copy
from abc import ABCMeta
from collections.abc import Sequence
from contextvars import ContextVar
from types import NoneType
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, cast

import numpy as np
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import (
    Attribute,
    BlockArgument,
    Operation,
    OpResult,
    OpTraits,
    Region,
    SSAValue,
    SSAValues,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Commutative, Pure

from planish.dialects import inference, names, syntax
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, aligned
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, F32, I64, UNKNOWN, Array, DType
from planish.dialects.errors import InvalidOp
from planish.dialects.fields import Field, Ints, Operands, OperandSlot
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.interfaces import UNBOUNDED, Interval, Ranges, hull, tied_operands
from planish.dialects.tensor import Tensor, UnknownRank, extent, tensor_from_type, type_of
from planish.dialects.verification import check_operands, verify
from planish.dialects.xdsl_internals import operands_of

if TYPE_CHECKING:
    from planish.dialects.patterns import OpPattern

Input: TypeAlias = "SSAValue | Operation | float | Sequence[float] | Array | None"
"""What a builder takes for an operand. A number, a list or an array becomes a constant."""

LOOP_STEPS = 256
"""What one turn of a Python loop counts for in `NnOp.steps_to_compute`."""

_PLAIN_INPUTS = frozenset({OpResult, BlockArgument, NoneType})

_detached: ContextVar[list[Operation] | None] = ContextVar("detached", default=None)


class building_detached:
    """Collects the ops that the block builds, operands first, for the caller to insert or drop."""

    # Every attempt of a rule enters one, and `contextmanager` costs more than most attempts.
    def __init__(self, into: list[Operation] | None = None) -> None:
        self._made = [] if into is None else into

    def __enter__(self) -> list[Operation]:
        self._token = _detached.set(self._made)
        return self._made

    def __exit__(self, *_: object) -> None:
        _detached.reset(self._token)


def add_detached(op: Operation) -> None:
    """Adds `op` to the open `building_detached` block. nn ops add themselves."""
    if (made := _detached.get()) is not None:
        made.append(op)


class _PlainChecks(ABCMeta):
    """xDSL's ops are abstract base classes, which makes `isinstance` several times slower."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__


class NnOp(Operation, metaclass=_PlainChecks):
    """An op declares its operands and fields, and defines `infer` and `compute`.

    Both take one argument for each operand, in order, with None for an omitted one.
    """

    traits = OpTraits(lambda: (Pure(),))
    __eq__, __hash__ = object.__eq__, object.__hash__  # as xDSL's, but without a Python call

    commutative: ClassVar[bool] = False
    elementwise: ClassVar[bool] = False
    """Each element of the result depends on the operands' elements at the same place alone."""
    moves_data: ClassVar[bool] = False
    """The result only holds elements of the tied operands, so `compute` works on symbols too."""
    exactly_rounded: ClassVar[bool] = False
    """Every correct runtime gives the same bits for floats."""
    fewest_results: ClassVar[int] = 1
    region_count: ClassVar[int | None] = 0

    by_name: ClassVar[dict[str, type[NnOp]]] = {}
    """Every op of the nn dialect that has been defined."""
    slots: ClassVar[tuple[OperandSlot, ...]] = ()
    fields: ClassVar[dict[str, Field[Any]]] = {}
    omitted = Ints(())
    """The positions of the operands that are left out before a later one."""

    inferred_from: tuple[Tensor, ...] | None = None
    _results_wanted = 0

    def __init_subclass__(cls) -> None:
        bases = (base for base in reversed(cls.__mro__) if base not in Operation.__mro__)
        members = {name: value for base in bases for name, value in vars(base).items()}
        cls.fields = {n: v for n, v in members.items() if isinstance(v, Field) and n != "omitted"}
        cls.slots = tuple(copy.copy(v) for v in members.values() if isinstance(v, OperandSlot))
        for index, slot in enumerate(cls.slots):
            slot.index = index
            setattr(cls, slot.name, slot)
        if vars(cls).get("name", "").startswith("nn."):
            NnOp.by_name.setdefault(cls.name, cls)
        if "commutative" in vars(cls):
            traits = [trait for trait in cls.traits if not isinstance(trait, Commutative)]
            if cls.commutative:
                traits.append(Commutative())
            cls.traits = OpTraits(lambda: tuple(traits))

    def __init__(
        self, *inputs: Input, results: int = 0, regions: Sequence[Region] = (), **fields: Any
    ) -> None:
        """Builds the op and infers its types. `results` asks for more than the fewest."""
        values = self._as_values(inputs)
        while values and values[-1] is None:
            values.pop()
        attributes = {}
        if None in values:
            omitted = tuple(index for index, value in enumerate(values) if value is None)
            attributes["omitted"] = NnOp.omitted.encode(omitted)
        for name, value in fields.items():
            if value is not None and not self.fields[name].is_default(value):
                attributes[name] = self.fields[name].encode(value)
        operands = [value for value in values if value is not None]
        super().__init__(operands=operands, attributes=attributes, regions=regions)
        try:
            for name in self.fields:
                getattr(self, name)
            self._add_results(results or self.fewest_results)
        except InvalidOp:
            self.drop_all_references()
            raise
        add_detached(self)

    def _add_results(self, count: int) -> None:
        self._results_wanted = count
        tensors = self.infer_results()
        self.results = SSAValues(
            OpResult(self.type_for(i, t), self, i) for i, t in enumerate(tensors)
        )
        for result, tensor in zip(self.results, tensors, strict=True):
            inference.set_facts(result, tensor)

    def _as_values(self, inputs: Sequence[Input]) -> list[SSAValue | None]:
        if _PLAIN_INPUTS.issuperset(map(type, inputs)):
            return cast(list[SSAValue | None], list(inputs))
        given = [v.results[0] if isinstance(v, Operation) else v for v in inputs]
        if all(value is None or isinstance(value, SSAValue) for value in given):
            return cast(list[SSAValue | None], given)
        from planish.dialects.constant import constant  # which is itself an op

        pairs = [(self.slot(index), value) for index, value in enumerate(given)]
        tied = next((facts(v).dtype for s, v in pairs if s.tied and isinstance(v, SSAValue)), None)

        def as_value(slot: OperandSlot, value: Any) -> SSAValue | None:
            if value is None or isinstance(value, SSAValue):
                return value
            if isinstance(value, np.ndarray | np.generic) and not (slot.tied and tied):
                return constant(value)
            own = {"iu": I64, "b": BOOL}.get(slot.elements.kinds)
            return constant(value, (tied if slot.tied else own) or tied or own or F32)

        return [as_value(slot, value) for slot, value in pairs]

    @classmethod
    def create(cls, **parts: Any) -> Self:
        # Fields are attributes, which IRDL can check; generic text may give them as properties.
        if properties := parts.pop("properties", None):
            parts["attributes"] = {**properties, **parts.get("attributes", {})}
        for name in syntax.SEGMENT_SIZES:
            parts.get("attributes", {}).pop(name, None)
        return super().create(**parts)

    # What an op defines.

    def infer(self, *operands: Any, **_: Any) -> Tensor | Sequence[Tensor]:
        """The facts about every result that the op can have. Raises `InvalidOp` on a clash.

        Reading the dimensions of an operand of unknown rank gives results of unknown rank.
        """
        raise NotImplementedError

    def compute(self, *operands: Any, **_: Any) -> Any:
        """The NumPy semantics: an array, or a tuple with one for each result."""
        raise NotImplementedError

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        """The element types of the results, for when `infer` stops at an unknown rank."""
        return (tied,)

    def infer_contents(self, *operands: Any, **_: Any) -> Any:
        """The elements of small integer results, as `compute` gives them but over dimensions."""
        if not self.moves_data:
            return None
        arguments: list[Array | None] = []
        for index, tensor in enumerate(operands):
            if tensor is None:
                arguments.append(None)
            elif self.slot(index).tied and tensor.can_have_contents:
                arguments.append(tensor.entry_array())
            elif tensor.ints is not None:
                arguments.append(np.array(tensor.ints, tensor.dtype.numpy).reshape(tensor.shape))
            else:
                return None
        try:
            return self.compute(*arguments)
        except (IndexError, ValueError):  # the op fails when it runs, if it ever does
            return None

    @property
    def is_random(self) -> bool:
        """Whether two runs on the same operands can differ."""
        return False

    @property
    def half_precision(self) -> HalfPrecision | None:
        """How it fares in 16-bit floats. An op that does not say is kept in 32 bits."""
        return None

    @property
    def is_discontinuous(self) -> bool:
        """Whether the last bit of a float operand can change the result by a whole unit."""
        return False

    @property
    def runtimes_differ(self) -> bool:
        """Whether runtimes may give other results than `compute`, by more than rounding."""
        return False

    def why_unspecified(self, *operands: Any, **_: Any) -> str | None:
        """Why the result on these arrays is left open by the standard, or differs among runtimes.

        It takes what `compute` takes. An op is not folded where it gives a reason.
        """
        return None

    def element_sources(self) -> Sequence[SSAValue | float] | None:
        """The operands and numbers that the results' elements are copies of, if all are copies."""
        return tied_operands(self) if self.moves_data else None

    def value_range(self, ranges: Ranges) -> Interval | list[Interval]:
        """Bounds the elements of all results, or of each. An op that computes claims nothing.

        The bounds are those of exact arithmetic: the analysis rounds them, or wraps them around.
        They leave out NaN, and the extreme that stands for the maximum or minimum of no elements.
        """
        if not (sources := self.element_sources()):
            return UNBOUNDED
        return hull(*(ranges.of(s) if isinstance(s, SSAValue) else Interval(s, s) for s in sources))

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        """The operands' axes that run with `axis` of a result, if each position is computed alone.

        Given only some of those positions, the op must compute just those of the result.
        """
        return aligned(self.inputs, axis, rank) if self.elementwise else None

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        """Adds to `axis_map` the axes along which the op keeps the samples of a batch apart.

        It claims less: the op may draw random numbers, or need other operands for fewer samples.
        """
        return None

    def multiply_adds(self) -> Dim | None:
        """What its products of tensors cost, by the facts. None if that cannot be said.

        Elementwise work does not count. It may raise `UnknownRank`.
        """
        return 0

    def steps_to_compute(self, *shapes: Any, **_: Any) -> int:
        """About how many elements `compute` handles, given the shape of each operand.

        Override it where that can be far more than the operands and results hold.
        """
        results = (facts(result).static_shape for result in self.results)
        return sum(extent(shape) for shape in (*shapes, *results) if shape is not None)

    # What the base makes of it.

    @classmethod
    def slot(cls, index: int) -> OperandSlot:
        if index >= len(cls.slots) and not (cls.slots and isinstance(cls.slots[-1], Operands)):
            raise InvalidOp(f"takes at most {len(cls.slots)} operands")
        return cls.slots[min(index, len(cls.slots) - 1)]

    @property
    def inputs(self) -> tuple[SSAValue | None, ...]:
        """The operands by position, with None for each omitted one."""
        given: tuple[SSAValue | None, ...] = tuple(operands_of(self))
        if "omitted" in self.attributes:
            for index in sorted(self.omitted):
                given = (*given[:index], None, *given[index:])
        if len(given) >= len(self.slots):
            return given
        fixed = len(self.slots) - isinstance(self.slots[-1], Operands)
        return given + (None,) * (fixed - len(given))

    @property
    def result(self) -> OpResult:
        return tuple.__getitem__(self.results, 0)  # xDSL's own indexing is slow

    @property
    def is_pinned(self) -> bool:
        """Whether the op is marked so that its value is never worked out ahead of time."""
        return "stop_value_propagation" in self.attributes

    def pin(self) -> None:
        self.attributes["stop_value_propagation"] = UnitAttr()

    @property
    def result_count(self) -> int:
        """The number of results, known already while the constructor infers their types."""
        return len(self.results) or self._results_wanted

    @property
    def field_values(self) -> dict[str, Any]:
        """The fields that are set, as the constructor takes them."""
        return {name: getattr(self, name) for name in self.fields if name in self.attributes}

    @property
    def marks(self) -> dict[str, Attribute]:
        """The attributes that only ride along."""
        own = self.fields.keys() | {"omitted"}
        return {name: value for name, value in self.attributes.items() if name not in own}

    def with_inputs(self, *inputs: Input, **changes: Any) -> Self:
        """A new op like this one, on other operands and with some fields changed."""
        return type(self)(*inputs, results=len(self.results), **(self.field_values | changes))

    def named(self, name: str) -> Self:
        names.set_op_name(self, name)
        return self

    def type_for(self, index: int, tensor: Tensor) -> Attribute:
        """The type of a new result with these facts."""
        return type_of(tensor)

    def declared(self, result: OpResult) -> Tensor:
        """How much of a result's written type counts as fact."""
        return tensor_from_type(result.type)

    def infer_results(self) -> list[Tensor]:
        count = self.result_count
        operands = [None if value is None else facts(value) for value in self.inputs]
        self.inferred_from = tuple(tensor for tensor in operands if tensor is not None)
        tied = check_operands(type(self), operands)
        try:
            outcome = self.infer(*operands)
        except UnknownRank:
            dtypes = self.result_dtypes(tied)
            return [Tensor(dtypes[min(index, len(dtypes) - 1)]) for index in range(count)]
        tensors = [outcome] if isinstance(outcome, Tensor) else list(outcome)
        if not self.fewest_results <= count <= len(tensors):
            raise InvalidOp(f"cannot have {count} results")
        given = set(self.inferred_from)
        tensors = [inference.settled(tensor, tied, given) for tensor in tensors[:count]]
        if self.is_pinned:
            return [Tensor(tensor.dtype, tensor.shape) for tensor in tensors]
        has_contents = any(tensor.contents is not None for tensor in self.inferred_from)
        if has_contents and tensors and all(tensor.can_have_contents for tensor in tensors):
            found = self.infer_contents(*operands)
            if found is not None:
                each = found if isinstance(found, tuple) else (found,)
                pairs = zip(tensors, each, strict=False)
                return [inference.with_contents(*pair, self.inferred_from) for pair in pairs]
        return tensors

    def evaluate(self, *operands: Array | None, **extras: Any) -> list[Array]:
        """`compute`, with each result as an array of its element type."""
        with np.errstate(all="ignore"):
            outcome = self.compute(*operands, **extras)
            arrays = outcome if isinstance(outcome, tuple) else (outcome,)
            dtypes = (facts(result).dtype for result in self.results)
            return [
                array if dtype is UNKNOWN else as_array(array).astype(dtype.numpy, copy=False)
                for array, dtype in zip(arrays, dtypes, strict=False)
            ]

    def verify_(self) -> None:
        verify(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(**syntax.parse_parts(parser))

    def print(self, printer: Printer) -> None:
        syntax.print_parts(self, printer)

    @classmethod
    def of(cls, *operands: Any, **fields: Any) -> OpPattern:
        """A pattern that matches this op. See `patterns`."""
        from planish.dialects.patterns import OpPattern  # which matches ops

        return OpPattern(cls, operands, fields)
