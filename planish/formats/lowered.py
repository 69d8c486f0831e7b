"""Writes a lowered model: with its weights as blobs in the text, or in a file that IREE loads."""

from pathlib import Path

from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseResourceAttr, ModuleOp, StringAttr, UnregisteredOp
from xdsl.ir import Attribute, BuiltinAttribute, ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.printer import Printer
from xdsl.rewriter import Rewriter

from planish.dialects import blobs, model
from planish.dialects.inference import walk
from planish.dialects.weights import Weights
from planish.formats.text import safetensors
from planish.formats.text.weights_file import SUFFIX, save_text, weights_names
from planish.support.data_files import choose_data_file
from planish.support.errors import located
from planish.support.files import replacing

SCOPE = "model"
"""What IREE is to call the weights file, as in `--parameters=model=FILE`."""


def save(module: ModuleOp, path: Path, *, as_parameters: bool = False) -> None:
    with located(path):
        model.main_function(module).sym_name = StringAttr("main")
        if not as_parameters:
            save_text(module, path)
            return
        weights_file = choose_data_file(path, SUFFIX, weights_names)
        with replacing(weights_file, permissions_of=path) as stream:
            stream.writelines(safetensors.chunks(_refer_to_parameters(module)))
            stream.flush()  # so that a full disk shows before either file is replaced
            save_text(module, path)


@irdl_attr_definition
class _Parameter(ParametrizedAttribute, BuiltinAttribute):
    name = "flow.parameter.named"
    key: StringAttr
    type: Attribute

    def print_builtin(self, printer: Printer) -> None:
        printer.print_string(f'#{self.name}<"{SCOPE}"::"{self.key.data}"> : {self.type}')


def _refer_to_parameters(module: ModuleOp) -> dict[str, Weights]:
    """Replaces each large constant by IREE's own op, since upstream MLIR has none for this."""
    tensors, load = {}, UnregisteredOp.with_name("flow.tensor.constant")
    for op in walk(module):
        if isinstance(op, arith.ConstantOp) and isinstance(blob := op.value, DenseResourceAttr):
            weights = blobs.weights_of(blob)
            if weights is not None and not weights.is_small:
                tensors[blob.resource_handle.data] = weights
                value = {"value": _Parameter(blob.resource_handle, blob.type)}
                Rewriter.replace_op(op, load.create(result_types=[blob.type], properties=value))
    return tensors
