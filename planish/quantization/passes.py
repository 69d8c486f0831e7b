"""`nn-quantize`. It loads the quantiser only when it runs."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import nn
from planish.dialects.inference import walk
from planish.dialects.literals import WeightsAttr
from planish.dialects.weights import Derived, InMemory, Stored, Weights
from planish.quantization.application import ApplyPlan
from planish.quantization.equalization import EqualizeChannels
from planish.quantization.one_token import QuantizeOneToken
from planish.quantization.options import QuantizeOptions
from planish.transforms import pipelines
from planish.transforms.rewrite.driver import Composite
from planish.transforms.rewrite.options import OPTION_NAMES
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Run
from planish.transforms.targets.onnxruntime.long_attention import QuantizeLongAttention


@dataclass(frozen=True)
class Quantize(QuantizeOptions, Composite):
    """Optimizes the model and holds its weights in 8 or 4 bits, as `planish quantize` does."""

    name = "nn-quantize"
    reads = OPTION_NAMES - {"dtype", "freeze_random"}
    steps = pipelines.QUANTIZE
    sets_opset = True

    data: tuple[str, ...] = ()
    """Files or folders of samples."""

    @classmethod
    def all_rules(cls) -> Iterable[type[Rule]]:
        return EqualizeChannels, *ApplyPlan.rules, QuantizeOneToken, QuantizeLongAttention

    def transform(self, module: ModuleOp, run: Run) -> bool:
        from planish.execution.child_process import workspace
        from planish.quantization.driver import quantize

        own = QuantizeOptions(**{f.name: getattr(self, f.name) for f in fields(QuantizeOptions)})
        enable = tuple(name for name in self.options.enable if name != self.name)
        pipeline, before = replace(self.options, enable=enable), run.rewrites
        with workspace() as temporary:
            quantize(module, self.data or None, own, pipeline, run)
            _read_weights_in(temporary.root, module)
        return run.rewrites > before


def _read_weights_in(folder: Path, module: ModuleOp) -> None:
    """Reads the weights that wait in `folder`, since the model outlives it."""

    def waits(weights: Weights) -> bool:
        if isinstance(weights, Derived):
            return any(map(waits, weights.sources))
        return isinstance(weights, Stored) and weights.path.is_relative_to(folder)

    for op in walk(module):
        if isinstance(op, nn.Constant) and waits(op.value):
            op.attributes["value"] = WeightsAttr.of(InMemory(op.value.array().copy()))
