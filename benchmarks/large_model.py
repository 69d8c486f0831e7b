"""The peak memory of `planish optimize` and `quantize` on gigabytes of external data."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from benchmarks.measure import MB, measure
from benchmarks.optimizers import DEFAULT, count_nodes, planish_command
from benchmarks.report import Target, print_table, progress
from tests.oracles.commands import script

WIDTH = 2048
LAYER_BYTES = WIDTH * WIDTH * 4


def write_model(path: Path, layers: int) -> None:
    """Each layer is relu(x @ weights * scale), so that an optimizer rewrites its weights."""
    data_path, random = path.with_suffix(".data"), np.random.default_rng(0)
    tensors = [numpy_helper.from_array(random.random(WIDTH, np.float32), "scale")]
    nodes = []
    with data_path.open("wb") as data:
        for layer in range(layers):
            weights = TensorProto(name=f"w{layer}", dims=[WIDTH] * 2, data_type=TensorProto.FLOAT)
            weights.data_location = TensorProto.EXTERNAL
            place = {"location": data_path.name, "offset": data.tell(), "length": LAYER_BYTES}
            for key, value in place.items():
                weights.external_data.add(key=key, value=str(value))
            data.write(random.random((WIDTH, WIDTH), np.float32).data)
            tensors.append(weights)
            nodes += [
                helper.make_node("MatMul", [f"x{layer}", weights.name], [f"product{layer}"]),
                helper.make_node("Mul", [f"product{layer}", "scale"], [f"scaled{layer}"]),
                helper.make_node("Relu", [f"scaled{layer}"], [f"x{layer + 1}"]),
            ]
    first, last = (
        helper.make_tensor_value_info(f"x{index}", TensorProto.FLOAT, ["batch", WIDTH])
        for index in (0, layers)
    )
    graph = helper.make_graph(nodes, "large", [first], [last], tensors)
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), path
    )


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    progress(f"A model of {arguments.gigabytes:g} GB")
    source, output = scratch / "large.onnx", scratch / "out" / "large.onnx"
    output.parent.mkdir()
    layers = max(round(arguments.gigabytes * 1000 * MB / LAYER_BYTES), 1)
    write_model(source, layers)
    cost = measure(planish_command(DEFAULT, source, output))
    written = sum(path.stat().st_size for path in output.parent.iterdir())
    figures = {
        "Read, MB": f"{layers * LAYER_BYTES / MB:,.0f}",
        "Written, MB": f"{written / MB:,.0f}",
        "Nodes": f"{count_nodes(source)} to {count_nodes(output)}",
        "CPU seconds": f"{cost.seconds:.1f}",
        "Peak memory, MB": f"{cost.peak_bytes / MB:.0f}",
    }
    print_table("A model with external data", list(figures), [list(figures.values())])
    work = f"Peak memory in MB on {arguments.gigabytes:g} GB of external data"
    quantizing = measure([script("planish"), "quantize", source, "-o", output])
    return [
        Target(work, 400, cost.peak_bytes / MB),
        Target("The same for `planish quantize`", 500, quantizing.peak_bytes / MB),
    ]
