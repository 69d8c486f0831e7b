"""What a profile's file says, and which of it an op breaks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from xdsl.ir import SSAValue

from planish.dialects.dtypes import DType
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor
from planish.formats.onnx.emission import node_type, qualified_type
from planish.formats.onnx.proto.bindings import newest_opset, schema
from planish.formats.onnx.proto.node import Node
from planish.transforms.rewrite.legality import MISSING_OP, STATIC_SHAPES, UNSUPPORTED, Illegal
from planish.transforms.rewrite.quantized_forms import QuantizedForms
from planish.transforms.targets.onnx.explicit_attributes import (
    EXPLICIT_ATTRIBUTES,
    implicit_attributes,
)
from planish.transforms.targets.profile.op_limits import OpLimits
from planish.transforms.targets.profile.tensors import computed_on, tensor_of, why_not_typed


def is_standard(op_type: str) -> bool:
    """Whether it is of ONNX's main domain. Some vendors put ops of their own there too."""
    return "." not in op_type and schema(op_type, newest_opset()) is not None


@dataclass(frozen=True, eq=False)
class Limits:
    """What a profile allows. None stands for no limit. docs/profiles.md explains each field."""

    tested_with: str | None = None
    engine: str | None = None
    opset: int | None = None
    max_opset: int | None = None
    ops: frozenset[str] | None = None
    exceptions: tuple[tuple[str, bool], ...] = ()
    """Globs of op types, and whether the device has those. The last match overrides `ops`."""
    vendor_ops: tuple[str, ...] | None = None
    """Globs of the ops from outside ONNX's standard that the device has."""
    with_rules: frozenset[str] = frozenset()
    without_rules: frozenset[str] = frozenset()
    onnxruntime_kernels: bool = False
    cuda_kernels: bool = False
    suggested_dtype: str | None = None
    static_shapes: bool = False
    fix_implied_sizes: bool = False
    name_open_sizes: bool = False
    explicit_attributes: bool = False
    may_fail_when_empty: bool = False
    dtypes: frozenset[DType] | None = None
    max_rank: int | None = None
    op: Mapping[str, OpLimits] = field(default_factory=dict)
    quantization: QuantizedForms = field(default_factory=QuantizedForms)
    _listed: dict[str, bool] = field(default_factory=dict, init=False)

    def has(self, op_type: str) -> bool:
        if op_type not in self._listed:
            found = (has for glob, has in reversed(self.exceptions) if fnmatchcase(op_type, glob))
            self._listed[op_type] = next(found, self._has_unless_excepted(op_type))
        return self._listed[op_type]

    def _has_unless_excepted(self, op_type: str) -> bool:
        if self.vendor_ops is None or is_standard(op_type):
            return self.ops is None or op_type in self.ops
        return op_type in (self.ops or ()) or any(fnmatchcase(op_type, g) for g in self.vendor_ops)

    def lists(self, op_type: str) -> bool:
        """Whether it has the op, and not just because it names no limit."""
        globs = (*(glob for glob, _ in self.exceptions), *(self.vendor_ops or ()))
        is_named = any(fnmatchcase(op_type, glob) for glob in globs)
        return self.has(op_type) and (is_named or self.ops is not None)

    def mentions(self, op_type: str) -> bool:
        return op_type in self.op or not self.has(op_type)

    def violations(self, op: NnOp, root: Node, opset: int) -> Iterator[Illegal]:
        """Gives each reason why `op`, which is written as `root`, is illegal."""
        nodes = [(qualified_type(node), node) for node in root.tree()]
        if missing := dict.fromkeys(op_type for op_type, _ in nodes if not self.has(op_type)):
            # An op that takes several nodes may lack only one of its helpers.
            kind = MISSING_OP if node_type(op) in missing else UNSUPPORTED
            yield Illegal(kind, f"the profile has no {' and no '.join(missing)}")
        if self.dtypes is not None or self.max_rank is not None or self.static_shapes:
            for value in computed_on(op):
                yield from self._violations_of(op, value)
        for op_type, node in nodes:
            if op_type in self.op:
                yield from self.op[op_type].violations(op, node, opset, is_root=node is root)
        spells_out = self._spells_out(op_type := qualified_type(root))
        if spells_out and (implicit := ", ".join(implicit_attributes(op, opset))):
            reason = f"the profile's {op_type} needs its {implicit} spelled out"
            yield Illegal(UNSUPPORTED, reason, EXPLICIT_ATTRIBUTES)

    def _spells_out(self, op_type: str) -> bool:
        own = self.op[op_type].explicit_attributes if op_type in self.op else None
        return self.explicit_attributes if own is None else own

    def _violations_of(self, op: NnOp, value: SSAValue) -> Iterator[Illegal]:
        if limit := why_not_typed(op, value, self.dtypes):
            yield Illegal(
                UNSUPPORTED, f"the profile has no {tensor_of(value).dtype.name} tensors", limit
            )
        yield from self.shape_violations(tensor_of(value))

    def shape_violations(self, tensor: Tensor) -> Iterator[Illegal]:
        if self.max_rank is not None and (tensor.shape is None or tensor.rank > self.max_rank):
            reason = f"the profile allows rank {self.max_rank} at most, not {tensor}"
            yield Illegal(UNSUPPORTED, reason, "max_rank")
        if self.static_shapes and tensor.static_shape is None:
            yield Illegal(
                UNSUPPORTED, f"the profile needs static shapes, not {tensor}", STATIC_SHAPES
            )
