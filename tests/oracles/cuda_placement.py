"""The nodes of a model that ONNX Runtime's CUDA provider has no kernel for, going by its table.

    python -m tests.oracles.cuda_placement MODEL...

It shares only that table with Planish. Write the model with `value_info`, since ONNX infers no
types past a vendor's op.
"""

import sys
from collections import defaultdict

import onnx
from onnx import defs

from tests.helpers.paths import ROOT

KERNELS = defaultdict(list)
for line in (ROOT / "transforms/targets/onnxruntime/cuda_kernels.txt").read_text().splitlines():
    op_type, versions, *constraints = line.split()
    allowed = {name: types.split(",") for name, types in (each.split("=") for each in constraints)}
    KERNELS[op_type].append((set(map(int, versions.split(","))), allowed))

SIZES, CONSTANT = "sizes", "constant"
ON_DEVICE = ("Range", "ConstantOfShape", "Expand", "Tile", "DequantizeLinear")
"""These give a tensor on the device, or are not folded, whatever they take."""


def on_the_cpu(model):
    """The op types that fall back. Sizes stay on the host, and constants are folded on loading."""
    opset = next(each.version for each in model.opset_import if not each.domain)
    return sorted(set(_fallen(onnx.shape_inference.infer_shapes(model).graph, opset, {}, {})))


def _fallen(graph, opset, types, origins):
    infos = *graph.input, *graph.value_info, *graph.output
    types = types | {info.name: info.type.tensor_type.elem_type for info in infos}
    types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    origins = origins | {tensor.name: CONSTANT for tensor in graph.initializer}
    for node in graph.node:
        sources = {origins.get(name) for name in node.input if name}
        inner = [attribute.g for attribute in node.attribute if attribute.HasField("g")]
        if node.op_type in ("Shape", "Size"):
            origins.update(dict.fromkeys(node.output, SIZES))
        elif None not in sources and node.op_type not in ON_DEVICE and not inner:
            origins.update(dict.fromkeys(node.output, SIZES if SIZES in sources else CONSTANT))
        elif not _has_kernel(node, opset, types):
            yield node.op_type
        for each in inner:
            yield from _fallen(each, opset, types, origins)


def _has_kernel(node, opset, types):
    version, pairs = None, [(str(index), name) for index, name in enumerate(node.input)]
    if not node.domain and defs.has(node.op_type):
        schema = defs.get_schema(node.op_type, opset)
        ports = (
            *zip(schema.inputs, node.input, strict=False),
            *zip(schema.outputs, node.output, strict=False),
        )
        version, pairs = schema.since_version, [(port.type_str, name) for port, name in ports]
    given = [
        (key, onnx.TensorProto.DataType.Name(types[x]).lower()) for key, x in pairs if types.get(x)
    ]
    return any(
        version in (None, *versions) and all(t in allowed.get(key, [t]) for key, t in given)
        for versions, allowed in KERNELS[f"{node.domain}.{node.op_type}".lstrip(".")]
    )


if __name__ == "__main__":
    for path in sys.argv[1:]:
        print(path, *on_the_cpu(onnx.load(path)))
