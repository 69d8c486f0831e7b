"""The base of a plugin's op that can reach a real model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims
from planish.dialects.dims import Dim
from planish.dialects.errors import require
from planish.dialects.evaluation import evaluate
from planish.dialects.inference import facts
from planish.dialects.interfaces import Interval, Ranges
from planish.dialects.op import NnOp, building_detached
from planish.dialects.ops.vendor import VendorOp
from planish.dialects.tensor import Tensor


class PluginOp(VendorOp):
    """A plugin's op, which defines `decompose`, or else `infer` and `compute`.

    Rules may create it, unlike other vendors' ops.
    """

    onnx_name: ClassVar[str | None] = None
    """The op's domain, at version 1, and its op type, as in `com.example.ConvRelu`."""
    by_onnx_name: ClassVar[dict[tuple[str, str], type["PluginOp"]]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if vars(cls).get("onnx_name") is not None:
            domain, _, op_type = str(cls.onnx_name).rpartition(".")
            if domain in ("", "ai.onnx") or not op_type:
                cause = f"needs a domain of its own, as in 'com.example.{op_type or cls.__name__}'"
                raise TypeError(f"the onnx_name of {cls.__name__} {cause}")
            cls.by_onnx_name[domain, op_type] = cls

    def decompose(self) -> SSAValue | Operation | Sequence[SSAValue | Operation] | None:
        """Builds the nn ops that compute the same from the op's operands."""
        return None

    def decomposed(self) -> list[SSAValue] | None:
        """Returns what `decompose` builds as a list, with a value for each result."""
        found = self.decompose()
        if isinstance(found, Operation):
            return list(found.results)
        if found is None or isinstance(found, SSAValue):
            return None if found is None else [found]
        return [SSAValue.get(each) for each in found]

    @contextmanager
    def _definition(self) -> Iterator[tuple[list[NnOp], list[SSAValue]]]:
        with building_detached() as made:
            try:
                results = self.decomposed()
                require(
                    results is not None, "defines neither `decompose` nor `infer` and `compute`"
                )
                yield [op for op in made if isinstance(op, NnOp)], results or []
            finally:
                for op in made:
                    op.drop_all_references()

    def infer(self, *operands: Any, **_: Any) -> Tensor | Sequence[Tensor]:
        with self._definition() as (_ops, results):
            return [Tensor(facts(value).dtype, facts(value).shape) for value in results]

    def compute(self, *operands: Any, **_: Any) -> Any:
        pairs = zip(self.inputs, operands, strict=True)
        env = {value: array for value, array in pairs if value is not None}
        with self._definition() as (_ops, results):
            return tuple(evaluate(value, env) for value in results)

    def value_range(self, ranges: Ranges) -> Interval | list[Interval]:
        if type(self).decompose is PluginOp.decompose:
            return super().value_range(ranges)
        with self._definition() as (ops, results):
            # In this order no question goes deep, so the analysis never builds the ops anew.
            for value in (*self.operands, *(result for op in ops for result in op.results)):
                ranges.of(value)
            return [ranges.of(value) for value in results]

    def multiply_adds(self) -> Dim | None:
        if type(self).decompose is PluginOp.decompose:
            return 0
        with self._definition() as (ops, _results):
            counts = [op.multiply_adds() for op in ops]
            return None if None in counts else dims.total(count or 0 for count in counts)


def is_from_plugin(op: Operation) -> bool:
    return isinstance(op, NnOp) and not op.name.startswith("nn.")


def lacks_onnx_name(op: Operation) -> bool:
    """Whether `op` is a plugin's, and cannot be written to an ONNX file."""
    return is_from_plugin(op) and getattr(op, "onnx_name", None) is None
