"""Holds the cache in 8 bits, with a calibrated scale for each channel of each head."""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import Rewriter

from planish.dialects import inference, nn
from planish.dialects.dtypes import I8, Array, widened
from planish.dialects.inference import facts
from planish.dialects.op import building_detached
from planish.dialects.tensor import type_of
from planish.dialects.xdsl_internals import set_type
from planish.execution.engines import engines_for
from planish.execution.loaded_model import LoadedModel
from planish.genai.ports import GenaiPorts, in_each_branch
from planish.genai.settings import is_in_place
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery.editing.interface import Interface

_HEADROOM = 1.1
"""Other texts reach a little further than those of the calibration."""


def narrow_cache(module: ModuleOp, texts: Sequence[Array]) -> None:
    interface = Interface(module, Run())
    ports = GenaiPorts.of(interface.inputs, interface.outputs)
    if not is_in_place(ports):
        raise PlanishError(f"{option('cache_bits', 8)} needs a cache that is updated in place")
    if not texts:
        raise PlanishError(f"{option('cache_bits', 8)} needs {option('data')} for this model")
    layers = [x.owner for _, present in ports.caches[::2] for x in in_each_branch(present.value)]
    peaks = _peaks(module, ports, texts)
    for port in (port for pair in ports.caches for port in pair):
        if port.value.owner not in layers:
            set_type(port.value, type_of(narrowed := facts(port.value).with_dtype(I8)))
            inference.set_facts(port.value, narrowed)
    for op in layers:
        assert isinstance(op, nn.GroupQueryAttention)
        scales = (np.maximum(peaks[x], 1e-12) * np.float32(_HEADROOM / 127) for x in op.results[1:])
        with building_detached() as made:
            inputs = [*op.inputs[:-2], *scales]
            forms = {"k_quant_type": "PER_CHANNEL", "v_quant_type": "PER_CHANNEL"}
            narrow = op.with_inputs(*inputs, **forms, kv_cache_bit_width=8)
        narrow.location = op.location
        Rewriter.replace_op(op, made)
    interface.follow_outputs()
    interface.commit()


def _peaks(module: ModuleOp, ports: GenaiPorts, texts: Sequence[Array]) -> dict[object, Array]:
    """Returns the largest magnitude in each channel of each present, as [1, heads, 1, size]."""
    runner, peaks = engines_for("auto")[0](LoadedModel(module)), dict[object, Array]()
    for text in texts:
        results = runner.run(ports.feeds(text[None]))
        for number, (_, present) in enumerate(ports.caches):
            x = np.abs(widened(results[present.name]))
            sources = in_each_branch(present.value)
            x = x if number % 2 else _at_any_angle(sources[0].owner, x)
            peak = np.maximum(x.max(2, keepdims=True), peaks.get(sources[0], 0))
            peaks |= dict.fromkeys(sources, peak)
    return peaks


def _at_any_angle(attention: object, keys: Array) -> Array:
    """Late in a long text, a slow rotation turns all of a pair into either of its channels."""
    assert isinstance(attention, nn.GroupQueryAttention)
    if attention.do_rotary and attention.cos:
        table, interleaved = attention.cos, attention.rotary_interleaved
    elif attention.key and isinstance(rotary := attention.key.owner, nn.RotaryEmbedding):
        table, interleaved = rotary.cos, rotary.interleaved
    else:
        return keys
    pairs, partners = facts(table).dims[-1], np.arange(keys.shape[-1])
    assert isinstance(pairs, int)
    rotated = np.arange(2 * pairs)
    partners[rotated] = rotated ^ 1 if interleaved else np.roll(rotated, pairs)
    return np.where(partners < 2 * pairs, np.hypot(keys, keys[..., partners]), keys)
