"""One folder for each dialect that Planish converts into its own."""

from xdsl.dialects.builtin import ModuleOp

from planish.dialects.inference import walk
from planish.dialects.stablehlo import StableHloOp
from planish.formats import models
from planish.transforms.rewrite.options import Options


def to_nn(module: ModuleOp, options: Options | None = None) -> ModuleOp:
    """Converts a model that was just read into the nn dialect, unless it is in that already."""
    if any(isinstance(op, StableHloOp) for op in walk(module)):
        from planish.conversion.stablehlo_to_nn.conversion import to_model

        to_model(module, options or Options())
    return module


def load(source: models.Model) -> ModuleOp:
    return to_nn(models.load(source))
