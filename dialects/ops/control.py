"""Control flow. A body is a region, so the outer values that it reads are real uses."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from xdsl.ir import Attribute, OpTraits, Region
from xdsl.traits import IsTerminator, Pure, RecursiveMemoryEffect

from planish.dialects import dims, inference
from planish.dialects.attributes import OptionalType, SequenceType
from planish.dialects.dtypes import BOOLEAN, UNKNOWN, Array
from planish.dialects.errors import InvalidOp, require
from planish.dialects.fields import Operand, Operands
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.interfaces import Interval, Ranges, hull
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, is_tensor_type, tensor_from_type, type_of, type_text

Body: TypeAlias = Callable[..., list[Any]]
"""Runs a region on its arguments, and gives what it yields."""

INPUTS, OUTPUTS = "nn.inputs", "nn.outputs"
"""A `Yield`'s attributes with what a model declares of the region's arguments and values."""


class Yield(NnOp):
    """Ends a region, with its results."""

    name = "nn.yield"
    half_precision = HalfPrecision.SAFE
    traits = OpTraits(lambda: (IsTerminator(), Pure()))
    fewest_results = 0
    region_count = None
    values = Operands(tied=False)

    def _add_results(self, count: int) -> None:
        pass

    def infer(self, *values: Tensor) -> Sequence[Tensor]:
        return ()


def terminator(region: Region) -> Yield:
    last = region.blocks[0].last_op if len(region.blocks) == 1 else None
    if not isinstance(last, Yield):
        raise InvalidOp("a region must be one block that ends in nn.yield")
    return last


class ControlFlow(NnOp):
    """`compute` also takes `bodies`, one for each region."""

    half_precision = HalfPrecision.SAFE
    traits = OpTraits(lambda: (RecursiveMemoryEffect(),))

    @property
    def is_random(self) -> bool:
        return any(not isinstance(op, NnOp) or op.is_random for op in inference.walk(self))


def either(a: Tensor, b: Tensor) -> Tensor:
    """What holds for a value that may be `a` or `b`."""
    if a.dtype is not b.dtype and UNKNOWN not in (a.dtype, b.dtype):
        raise InvalidOp(f"{a} and {b} have different element types")
    dtype = b.dtype if a.dtype is UNKNOWN else a.dtype
    if a.shape is None or b.shape is None or a.rank != b.rank:
        return Tensor(dtype)
    return Tensor(
        dtype, tuple(x if x == y else dims.unknown() for x, y in zip(a.dims, b.dims, strict=True))
    )


def retyped(type: Attribute, change: Callable[[Tensor], Tensor]) -> Attribute:
    """`type` with the tensor inside it changed, be that in a sequence or an optional."""
    if isinstance(type, SequenceType | OptionalType):
        return type.new([retyped(type.element, change)])
    return type_of(change(tensor_from_type(type))) if is_tensor_type(type) else type


def either_type(a: Attribute, b: Attribute) -> Attribute:
    """`either` for sequences and optionals. A plain value may stand in for an optional."""
    if isinstance(a, OptionalType) or isinstance(b, OptionalType):
        return OptionalType(either_type(_unwrapped(a), _unwrapped(b)))
    if isinstance(a, SequenceType) and isinstance(b, SequenceType):
        return SequenceType(either_type(a.element, b.element))
    if is_tensor_type(a) and is_tensor_type(b):
        return type_of(either(tensor_from_type(a), tensor_from_type(b)))
    if is_tensor_type(a):
        a, b = b, a
    if a.name != b.name and b != type_of(Tensor(UNKNOWN)):
        raise InvalidOp(f"a value cannot be both {type_text(a)} and {type_text(b)}")
    return a if a == b else retyped(a, lambda tensor: tensor.with_shape(None))


def _unwrapped(type: Attribute) -> Attribute:
    return type.element if isinstance(type, OptionalType) else type


class If(ControlFlow):
    """The results of the first region if `condition` holds, and else those of the second."""

    name = "nn.if"
    region_count = 2
    condition = Operand(BOOLEAN)

    def infer(self, condition: Tensor) -> Sequence[Tensor]:
        require_one_element(condition, "the condition")
        then, otherwise = (terminator(region).values for region in self.regions)
        counts = {len(then), len(otherwise), self.result_count}
        require(len(counts) == 1, "both regions must yield one value for each result")
        require(not any(r.block.args for r in self.regions), "its regions take no arguments")
        merged = [either(facts(a), facts(b)) for a, b in zip(then, otherwise, strict=True)]
        if condition.item is None:
            return merged
        taken = map(facts, then if condition.item else otherwise)
        return [Tensor(tensor.dtype, tensor.shape, tensor.contents) for tensor in taken]

    def type_for(self, index: int, tensor: Tensor) -> Attribute:
        a, b = (terminator(region).operands[index].type for region in self.regions)
        return type_of(tensor) if is_tensor_type(a) and is_tensor_type(b) else either_type(a, b)

    def compute(self, condition: Array, *, bodies: Sequence[Body]) -> tuple[Any, ...]:
        return tuple(bodies[0 if condition.item() else 1]())

    def value_range(self, ranges: Ranges) -> list[Interval]:
        then, otherwise = (terminator(region).values for region in self.regions)
        return [hull(ranges.of(a), ranges.of(b)) for a, b in zip(then, otherwise, strict=True)]


def require_one_element(tensor: Tensor | None, what: str) -> None:
    if tensor is not None and any(dims.differ(size, 1) for size in tensor.shape or ()):
        raise InvalidOp(f"{what} must have one element, but is {tensor}")
