"""Result types of the `ai.onnx.ml` ops for which ONNX infers no shape, in some or all versions."""

from collections.abc import Sequence

from onnx import helper
from xdsl.ir import Attribute, SSAValue

from planish.dialects import dims
from planish.dialects.dtypes import F32, I64, STRING
from planish.dialects.inference import facts
from planish.dialects.tensor import Tensor, tensor_from_type, type_of
from planish.formats.onnx.proto.bindings import pb


def with_ml_shapes(
    inferred: dict[str, Attribute], node: pb.NodeProto, inputs: Sequence[SSAValue | None]
) -> dict[str, Attribute]:
    """Returns `inferred` with a type for each output that has none, or one without a rank."""
    if node.domain != "ai.onnx.ml" or not inputs or inputs[0] is None:
        return inferred
    own = zip(node.output, _results(node, facts(inputs[0])), strict=False)
    ranked = {name for name, type in inferred.items() if tensor_from_type(type).shape is not None}
    return inferred | {name: type_of(tensor) for name, tensor in own if name not in ranked}


def _results(node: pb.NodeProto, x: Tensor) -> list[Tensor]:
    def table(width: object) -> Tensor:
        """Returns a row for each sample. A lone sample of rank 1 is left to the runtime."""
        columns = width if isinstance(width, int) and width > 0 else dims.unknown()
        return Tensor(F32, (x.dims[0], columns) if is_batch else None)

    def attribute(name: str, kind: int) -> object:
        found = (a for a in node.attribute if (a.name, a.type) == (name, kind))
        return next(map(helper.get_attribute_value, found), None)

    is_batch = x.shape is not None and x.rank == 2
    match node.op_type:
        case "Scaler" | "Normalizer":
            return [Tensor(F32, x.shape)]
        case "Imputer":
            return [Tensor(x.dtype, x.shape)]
        case "LinearRegressor":
            return [table(attribute("targets", pb.AttributeProto.INT) or 1)]
        case "SVMRegressor":
            return [table(1)]
        case "TreeEnsembleRegressor":
            return [table(attribute("n_targets", pb.AttributeProto.INT))]
        case "FeatureVectorizer":
            widths = attribute("inputdimensions", pb.AttributeProto.INTS)
            return [table(sum(widths) if isinstance(widths, list) else None)]
        case "TreeEnsembleClassifier" | "LinearClassifier" | "SVMClassifier":
            label = STRING if attribute("classlabels_strings", pb.AttributeProto.STRINGS) else I64
            return [Tensor(label, x.dims[:1] if is_batch else None), table(None)]
    return []
