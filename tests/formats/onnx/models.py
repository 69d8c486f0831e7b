"""Small models, and ways to run them, for the tests of the ONNX reader and writer."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from planish.formats import models
from planish.tools.cli import main

onnxruntime.disable_telemetry_events()


def parse(body, opset=18, imports=""):
    header = f'<ir_version: 10, opset_import: ["": {opset}{imports and ", "}{imports}]>'
    return onnx.parser.parse_model(f"{header}\n{body}")


def returning(*tensors, opset=21):
    """A model whose outputs are these initializers."""
    outputs = [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in tensors]
    graph = helper.make_graph([], "g", [], outputs, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def weighted(seed=0):
    """Two large weights, one of them behind a node that the optimizer removes."""
    model = parse("""g (float[N,32] x) => (float[N,32] y) {
        t = Transpose(a)  h = MatMul(x, t)  r = Relu(h)  y = MatMul(r, b) }""")
    random = np.random.default_rng(seed)
    for name in "ab":
        data = random.integers(-9, 9, (32, 32)).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(data, name))
    return model


def save_external(model, path, location="weights.bin", **options):
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    onnx.save(copy, path, save_as_external_data=True, location=location, **options)
    return path


def rewritten(model):
    """Read and written again, with no pass between."""
    return models.to_proto(models.load(model))


def optimize(*arguments):
    return main(["optimize", str(arguments[0]), "-o", *map(str, arguments[1:])])


def run(model, **feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    data = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(data, options).run(None, feeds)


def answer(model):
    """What a `weighted` model gives."""
    return run(model, x=np.ones((1, 32), np.float32))[0].tolist()


def plain(message):
    """Without the empty strings that ONNX's parser sets."""
    for field, value in message.ListFields():
        if field.message_type:
            for item in value if field.is_repeated else [value]:
                plain(item)
        elif value == "" and not isinstance(message, onnx.OperatorSetIdProto):
            message.ClearField(field.name)
    return message


def op_types(model):
    return [node.op_type for node in model.graph.node]
