"""ONNX Runtime with faults that no profile lists. Only the child process imports this module.

It has them only with its optimizations on, so that it is still a sound reference.
"""

import os
import time

import onnx

from planish.execution.onnxruntime_session import OnnxRuntimeSession


def nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes(attribute.g)


class QuirkySession(OnnxRuntimeSession):
    def __init__(self, path, setup):
        self._kinds = set()
        if not setup.optimized:
            super().__init__(path, setup)
            return
        model = onnx.load(path)
        self._kinds = {node.op_type for node in nodes(model.graph)}
        self._refuse(model)
        makers = {name: node.op_type for node in nodes(model.graph) for name in node.output}
        for node in nodes(model.graph):
            is_fused = (makers.get(node.input[0]) if node.input else None, node.op_type)
            if is_fused in (("Sin", "Relu"), ("DequantizeLinear", "Relu")):
                node.op_type = "Abs"
            elif node.op_type in ("Cos", "ArgMin"):
                node.op_type = {"Cos": "Atan", "ArgMin": "ArgMax"}[node.op_type]
        super().__init__(model.SerializeToString(), setup)

    def _refuse(self, model):
        if "Softsign" in self._kinds:
            os.abort()
        if self._kinds & {"HardSigmoid", "Det"}:
            raise ValueError("something is not supported")
        if model.opset_import[0].version > 20:
            raise ValueError("the model is too new")
        if model.graph.input[0].name == "whole" and "Transpose" not in self._kinds:
            raise ValueError("the model is too simple")

    def run(self, fetches, feeds):
        if "Selu" in self._kinds:
            time.sleep(60)
        if "Elu" in self._kinds and any(value.shape[:1] == (3,) for value in feeds.values()):
            raise ValueError("three is too many")
        return super().run(fetches, feeds)
