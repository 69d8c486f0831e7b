"""Builds small StableHLO programs in generic form, and runs them as ONNX. This needs no jax."""

import numpy as np
import onnxruntime

import planish as api
from planish.dialects.dtypes import dtype_of

INF, NAN = np.inf, np.nan


def type_of(array):
    array = np.asarray(array)
    return f"tensor<{''.join(f'{size}x' for size in array.shape)}{dtype_of(array).mlir}>"


def line(results, name, operands, types, attributes="", regions=()):
    """`types` is the op's signature, as in `(tensor<f32>) -> tensor<f32>`."""
    name = name if "." in name else f"stablehlo.{name}"
    held = f"({', '.join(f'{{{region}}}' for region in regions)})" if regions else ""
    return f'{results and f"{results} = "}"{name}"({operands}) {held} {{{attributes}}} : {types}\n'


def returning(value, type):
    return line("", "return", value, f"({type}) -> ()")


def combiner(name, element, attributes=""):
    """A region that applies one op to its two arguments."""
    t, result = f"tensor<{element}>", "tensor<i1>" if name == "compare" else f"tensor<{element}>"
    applied = line("%r", name, "%p, %q", f"({t}, {t}) -> {result}", attributes)
    return f"^bb0(%p: {t}, %q: {t}):\n{applied}{returning('%r', result)}"


def constant(result, value, type):
    return line(result, "constant", "", f"() -> {type}", f"value = dense<{value}> : {type}")


def function(inputs, outputs, body):
    """Its arguments are %x0, %x1 and so on, and it returns %y0, %y1 and so on."""
    arguments = ", ".join(f"%x{i}: {type}" for i, type in enumerate(inputs))
    results, types = ", ".join(f"%y{i}" for i in range(len(outputs))), ", ".join(outputs)
    end = f"func.return {results} : {types}"
    return f"func.func @main({arguments}) -> ({types}) {{\n{body}{end}\n}}"


def one_op(name, inputs, outputs, attributes="", regions=(), initial=None):
    """With `initial`, the op takes a scalar constant of that value as its last operand."""
    operands, types, body = [f"%x{i}" for i in range(len(inputs))], [*inputs], ""
    if initial is not None:
        types.append(f"tensor<{inputs[0][7:-1].rpartition('x')[2]}>")
        operands.append("%initial")
        body = constant("%initial", initial, types[-1])
    results = ", ".join(f"%y{i}" for i in range(len(outputs)))
    signature = f"({', '.join(types)}) -> ({', '.join(outputs)})"
    body += line(results, name, ", ".join(operands), signature, attributes, regions)
    return function(inputs, outputs, body)


def as_onnx(text, folder):
    (path := folder / "model.mlir").write_text(text)
    return api.optimize(path)


def run(model, *arguments):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    ports = session.get_inputs()
    return session.run(None, {p.name: np.asarray(x) for p, x in zip(ports, arguments, strict=True)})


def op_types(model):
    return [node.op_type for node in model.graph.node]
