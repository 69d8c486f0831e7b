"""Lets a causal language model write the text on which it is calibrated and measured.

Each text starts at a random token, and goes on by sampling from the model, as in LLM-QAT.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.decoder_ports import DecoderPorts, only_moves
from planish.analysis.input_roles import Role, roles_of
from planish.analysis.origins import source_of
from planish.checking.inputs.generation import RunningDecoder, drawn, generated, step_feeds
from planish.checking.inputs.samples import Sample
from planish.dialects import nn
from planish.dialects.cache_ports import LENGTH_AXIS
from planish.dialects.dtypes import Array
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.ops.activation import softmax
from planish.dialects.tensor import is_tensor_type
from planish.execution.engines import Builtin
from planish.execution.errors import Failed
from planish.execution.loaded_model import LoadedModel
from planish.quantization.calibration import LARGEST_RUN_WITHOUT_DATA
from planish.support.errors import PlanishError
from planish.support.progress import progress
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery import Surgery

_TEXTS, _TOKENS = 32, 48
_MOST_STEPS = 4 * _TOKENS
"""Each step reads all weights, so a model with a small fixed batch writes fewer texts."""
_FEWEST_TOKENS = 8


def written_samples(module: ModuleOp) -> list[Sample]:
    """Returns the texts as inputs of `module`, or none unless its graph shows a causal model."""
    model = LoadedModel(module)
    stored = sum(op.value.nbytes for op in walk(module) if isinstance(op, nn.Constant))
    if stored >= LARGEST_RUN_WITHOUT_DATA or (own := _Writer.of(model)) is None:
        return []
    with suppress(PlanishError, InvalidOp):  # it is not causal, or takes no such inputs
        if writer := own if own.ports.caches else _Writer.of(_with_cache(model)):
            return [
                Sample(step_feeds(own.ports, text, {}), "the model's own text", is_own_text=True)
                for text in writer.write()
            ]
    return []


def causal_with_cache(model: LoadedModel) -> LoadedModel | None:
    """The model with a cache, if it scores the next token and is proved causal."""
    with suppress(PlanishError, InvalidOp):
        return _with_cache(model) if _Writer.of(model) else None
    return None


def _with_cache(model: LoadedModel) -> LoadedModel:
    """Only a model that is proved causal gets a cache, with which a token costs one position."""
    module = model.copy().module
    Surgery(kv_cache=True).apply(module, Run(), Options())
    return LoadedModel(module)


@dataclass
class _Writer:
    """A model that takes nothing but text, and scores each token of its table."""

    model: LoadedModel
    ports: DecoderPorts

    @staticmethod
    def of(model: LoadedModel) -> "_Writer | None":
        if not all(is_tensor_type(port.value.type) for port in model.outputs):
            return None
        heads = {facts(p.value).dims[-1]: p for p in model.outputs if _is_head(p.value)}
        if not heads or not (ports := DecoderPorts.find(model.inputs, model.outputs)):
            return None
        texts = filter(None, (ports.tokens, ports.mask, ports.positions))
        lengths = [facts(port.value).dims[1] for port in texts]
        lengths += (facts(past.value).dims[LENGTH_AXIS] for past, _ in ports.caches)
        if ports.others or any(isinstance(length, int) for length in lengths):
            return None
        [role] = roles_of(model.function, [ports.tokens], sizes_depend_on_data=False).values()
        head = heads.get(_vocabulary(role))
        return _Writer(model, replace(ports, logits=head)) if head else None

    def write(self) -> list[Array]:
        """Returns the texts, in batches of the least size that the model takes."""
        fixed, rng = self.ports.batch, np.random.default_rng(0)
        if not isinstance(fixed, int):
            return list(self._write(_TEXTS, rng)[:, None])
        count = min(-(-_TEXTS // max(fixed, 1)), _MOST_STEPS // _TOKENS)
        return [self._write(fixed, rng) for _ in range(count)]

    def _write(self, batch: int, rng: np.random.Generator) -> Array:
        logits, decoder = (
            self.ports.logits.value,
            RunningDecoder(self.ports, Builtin(self.model).run),
        )
        vocabulary = facts(logits).dims[-1]
        assert isinstance(vocabulary, int)
        is_normalised = isinstance(source_of(logits, only_moves).owner, nn.Softmax)

        def choose(_: Array, scores: Array) -> Array:
            return drawn(scores if is_normalised else softmax(scores, 1), rng)

        text = rng.integers(0, vocabulary, (batch, 1))
        with progress("Writing text", _TOKENS) as begin:
            try:
                for step in islice(generated(decoder, decoder, text, choose, {}), _TOKENS):
                    begin(f"token {text.shape[1]}")
                    text = step.text
            except Failed:  # a table of positions may end early
                if text.shape[1] <= _FEWEST_TOKENS:
                    raise
        return text[:, :-1]


def _vocabulary(role: Role) -> int:
    return min((table.size for table in role.tables if isinstance(table.size, int)), default=0)


def _is_head(value: SSAValue) -> bool:
    """Whether `value` is a product with weights, perhaps shifted, capped or normalised."""
    if not facts(value).shape:
        return False
    while isinstance(op := source_of(value, only_moves).owner, NnOp):
        if isinstance(op, nn.MatMul | nn.Gemm):
            return is_constant(source_of(op.operands[1], only_moves))
        varying = [x for x in op.operands if not is_constant(x)]
        if len(varying) != 1 or not (op.elementwise or isinstance(op, nn.Softmax | nn.LogSoftmax)):
            break
        (value,) = varying
    return False
