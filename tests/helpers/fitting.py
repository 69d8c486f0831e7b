"""Small models for the tests of targets and surgery, and ONNX Runtime to judge them."""

from collections import Counter

import numpy as np
import onnx

from planish.tools.cli import main
from tests.helpers.conformance import run_in_runtime


def parse(text, opset=17, **weights):
    header = f'<ir_version: 10, opset_import: ["": {opset}]>'
    proto = onnx.parser.parse_model(f"{header} g {text}")
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in weights.items())
    return proto


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def run(proto, *inputs):
    onnx.checker.check_model(proto, full_check=True)
    return run_in_runtime(proto, inputs)


def op_types(proto):
    return Counter(node.op_type for node in proto.graph.node)


def ports(infos):
    """As in `x:float[n,3]`."""

    def spelled(tensor):
        sizes = ",".join(dim.dim_param or str(dim.dim_value) for dim in tensor.shape.dim)
        return f"{onnx.TensorProto.DataType.Name(tensor.elem_type).lower()}[{sizes}]"

    return [f"{info.name}:{spelled(info.type.tensor_type)}" for info in infos]


def command(folder, proto, *flags):
    """The model that `planish optimize` writes, or None if it fails and writes nothing."""
    source, output = folder / "in.onnx", folder / "out.onnx"
    onnx.save(proto, source)
    output.unlink(missing_ok=True)
    status = main(["optimize", str(source), str(output), *map(str, flags)])
    assert output.exists() == (status == 0)
    return None if status else onnx.load(output)
