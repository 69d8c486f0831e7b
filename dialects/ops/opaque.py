"""The op that carries every ONNX op without a typed one."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Attribute, OpResult, OpTraits, SSAValue, SSAValues

from planish.dialects.axis_maps import AxisMap, if_size_is_kept
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Field, Int, Ints, ListOf, Operands, Text
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.random import FreshResults
from planish.dialects.tensor import Tensor, tensor_from_type


class Dictionary(Field[dict[str, Attribute]]):
    description = "a dictionary"

    def encode(self, value: dict[str, Attribute]) -> Attribute:
        return DictionaryAttr(value)

    def decode(self, attribute: Attribute) -> dict[str, Attribute] | None:
        return dict(attribute.data) if isinstance(attribute, DictionaryAttr) else None


class Opaque(NnOp):
    """An ONNX op that Planish passes through. It is never folded or merged.

    `version` is the opset that defined a standard op. `graphs` names the attribute that each region
    stands for. With `unchecked`, the sizes in the result types are the model's own claim, and
    nothing is derived from them.
    """

    name = "nn.opaque"
    half_precision = HalfPrecision.FIXED_TYPE
    is_random = True  # for all that is known
    traits = OpTraits(lambda: (FreshResults(),))
    fewest_results = 0
    region_count = None
    arguments = Operands(tied=False)
    op_type = Text()
    domain = Text("")
    overload = Text("")
    version = Int().optional()
    attrs = Dictionary({})
    graphs = ListOf(Text(), ())
    omitted_results = Ints(())
    unchecked = Bool(False)

    def __init__(self, *inputs: Any, result_types: Sequence[Attribute], **fields: Any) -> None:
        self._result_types = result_types
        super().__init__(*inputs, **fields)

    def _add_results(self, count: int) -> None:
        self.results = SSAValues(OpResult(t, self, i) for i, t in enumerate(self._result_types))

    def with_inputs(self, *inputs: Any, **changes: Any) -> Any:
        return super().with_inputs(*inputs, **{"result_types": self.result_types, **changes})

    def declared(self, result: OpResult) -> Tensor:
        tensor = tensor_from_type(result.type)
        return tensor.with_unknown_sizes() if self.unchecked else tensor

    def infer(self, *arguments: Tensor | None) -> Sequence[Tensor]:
        require(len(self.graphs) == len(self.regions), "'graphs' needs one name for each region")
        return [self.declared(result) for result in self.results]

    def multiply_adds(self) -> None:
        return None

    @property
    def works_on_rows(self) -> bool:
        """Whether it is a standard op that treats each row of its first operand alone."""
        if self.domain:
            return self.domain == "ai.onnx.ml"
        return self.op_type in ("Det", "TfIdfVectorizer")

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        if axis != 0 or not self.works_on_rows or not self.operands:
            return None
        has_rows = len(facts(self.operands[0]).shape or ()) > 1 or self.op_type == "LabelEncoder"
        return if_size_is_kept(self, result, axis) if has_rows else None
