"""Standard ops that have no typed op here, rewritten by the `onnx` package."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from planish.dialects import model, names, nn
from planish.dialects.op import add_detached
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Replace

_TYPED_LATER = {"AffineGrid", "DFT", "GridSample", "NonMaxSuppression", "RoiAlign"}
"""Stored text may hold these as `nn.opaque`."""


class ConvertVersion(Decomposition):
    """An op of one opset -> the ops that mean the same at another"""

    numerics = EXACT
    roots = (nn.Opaque,)

    def decompose(self, op: nn.Opaque) -> Outcome:
        if (opset := self.target.opset) is None:
            return None
        from planish.formats.onnx.proto.node import NoMapping  # text-only runs never load ONNX

        try:
            module = self.rewritten(op, opset)
        except NoMapping as reason:
            return Declined(str(reason))
        return module and _inlined(module, op)

    def rewritten(self, op: nn.Opaque, opset: int) -> ModuleOp | None:
        from planish.formats.onnx.conversion import converted
        from planish.formats.onnx.emission import why_unwritable

        return converted(op, opset) if why_unwritable(op, opset) else None


class ExpandDefinition(ConvertVersion):
    """An op that ONNX defines by other ops -> those"""

    numerics = ROUNDING

    def rewritten(self, op: nn.Opaque, opset: int) -> ModuleOp | None:
        from planish.formats.onnx.conversion import expanded

        return expanded(op)


class TypeVendorOp(Decomposition):
    """A vendor's op that is passed through, as in older text -> its typed op"""

    numerics = EXACT
    roots = (nn.Opaque,)

    def decompose(self, op: nn.Opaque) -> Outcome:
        if op.version is not None or op.regions:
            return None
        from planish.formats.onnx.reader import read_again

        typed = read_again(op)
        return typed if isinstance(typed, nn.VendorOp) else None


class TypeStandardOp(Decomposition):
    """A standard op that is passed through, as in older text -> its typed op"""

    numerics = EXACT
    roots = (nn.Opaque,)

    def decompose(self, op: nn.Opaque) -> Outcome:
        if op.version is None or op.regions or op.op_type not in _TYPED_LATER:
            return None
        from planish.formats.onnx.reader import read_again

        return read_again(op)


def _inlined(module: ModuleOp, op: nn.Opaque) -> Replace:
    function = model.main_function(module)
    operands = {f"input_{index}": value for index, value in enumerate(op.inputs) if value}
    copies: dict[SSAValue, SSAValue] = {p.value: operands[p.name] for p in model.inputs(function)}
    for inner in list(function.body.block.ops)[:-1]:
        copy = inner.clone(copies)
        copy.location = names.location([])
        add_detached(copy)
    results = (result for result in op.results if result.index not in op.omitted_results)
    pairs = zip(results, model.outputs(function), strict=True)
    return Replace({result: copies[port.value] for result, port in pairs})
