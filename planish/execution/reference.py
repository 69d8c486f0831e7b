"""Runs an opaque op on ONNX's reference evaluator."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx.inliner import inline_local_functions
from onnx.reference import ReferenceEvaluator
from xdsl.ir import SSAValue

from planish.dialects import names, nn
from planish.dialects.dtypes import STRING, UNKNOWN
from planish.dialects.inference import facts
from planish.execution.errors import Failed, Unsupported
from planish.execution.loaded_model import inner_messages
from planish.execution.subgraph import extract_subgraph, outside_values
from planish.execution.values import with_bytes, with_text
from planish.formats.onnx.proto.bindings import pb
from planish.formats.onnx.writer import write_model

# The evaluator wraps some optionals in a list, which could not be told from a sequence.
_OPTIONALS = ("Optional", "OptionalGetElement", "OptionalHasElement")


class Reference:
    """A standard op without a typed form, or a call of one of the model's functions."""

    def __init__(self, op: nn.Opaque) -> None:
        self._op = op
        self._arguments = outside_values([op])
        self._results = [r for r in op.results if r.index not in op.omitted_results]
        self._evaluator: Any = None

    def run(self, values: Mapping[SSAValue, Any]) -> list[Any]:
        op = self._op
        if not op.domain and op.op_type in _OPTIONALS:
            value = values[op.operands[0]] if op.operands else None
            if value is None and op.op_type == "OptionalGetElement":
                raise Failed(f"{names.describe(op)} fails: it is empty", names.place(op))
            return [np.array(value is not None) if op.op_type == "OptionalHasElement" else value]
        evaluator = self._evaluator = self._evaluator or self._load()
        arguments = (with_text(values[value]) for value in self._arguments)
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                found = evaluator.run(
                    None, dict(zip(evaluator.input_names, arguments, strict=True))
                )
        except (NotImplementedError, ImportError, TypeError) as error:
            raise self._unsupported() from error
        except Exception as error:  # the evaluator has no error class of its own
            raise Failed(f"{names.describe(op)} fails: {error}", names.place(op)) from error
        by_result = dict(zip(self._results, found, strict=True))
        return [_typed(by_result.get(result), result) for result in op.results]

    def _load(self) -> ReferenceEvaluator:
        try:
            proto = write_model(extract_subgraph([self._op], self._results)).whole()
            return ReferenceEvaluator(_inlined(proto) if proto.functions else proto)
        except Exception as error:
            raise self._unsupported() from error

    def _unsupported(self) -> Unsupported:
        op = self._op
        domain = f" of the domain '{op.domain}'" if op.domain else ""
        cause = f"the built-in interpreter cannot run {names.describe(op)}{domain}"
        return Unsupported(cause, names.place(op))


def _inlined(proto: pb.ModelProto) -> pb.ModelProto:
    """Inlines functions, with their default attributes: the evaluator and inliner lose those."""
    functions = {(function.domain, function.name): function for function in proto.functions}
    for node in inner_messages(proto, pb.NodeProto):
        if (function := functions.get((node.domain, node.op_type))) is not None:
            given = {attribute.name for attribute in node.attribute}
            node.attribute.extend(a for a in function.attribute_proto if a.name not in given)
    return inline_local_functions(proto)


def _typed(value: Any, result: SSAValue) -> Any:
    dtype = facts(result).dtype
    if value is None or dtype in (UNKNOWN, STRING):
        return with_bytes(value)
    return np.asarray(value).astype(dtype.numpy, copy=False)
