"""Rounds each layer in its scheme, and fixes the scale and zero point of each static activation."""

from collections.abc import Iterator
from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts, walk
from planish.quantization.calibration import Calibration, by_statistics
from planish.quantization.channels import Channels, activation_before
from planish.quantization.gates import SelfGate, scaling_after
from planish.quantization.layers import Layer, LayerKind
from planish.quantization.plan import Plan
from planish.quantization.rounded import (
    LayerInputs,
    QuantizedWeights,
    StaticBias,
    format_for,
    round_layer,
)
from planish.quantization.rounding import Gptq
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment
from planish.quantization.smoothing import Smoothing
from planish.quantization.static_region import StaticRegion
from planish.quantization.static_rules import bias_sizes
from planish.support.progress import progress
from planish.transforms.toolkit.reshape import reshape_sources

_LONGEST_WIDE_MEAN = 128


def plan(calibration: Calibration, assignment: Assignment) -> Plan:
    result, region = Plan(kernels=calibration.kernels), calibration.static_region(assignment)
    histograms = calibration.histograms
    result.has_cache = calibration.has_cache
    result.left_alone = {each.op: each.reason for each in calibration.selection.left_alone}
    for x, source in region.results.items():
        if histograms[source].is_reached and isinstance(x.owner, Operation):
            table = result.gated if x in region.gated else result.results
            table[x.owner] = histograms[source].best_parameters
    result.unused_factors = dict(_unused_factors(calibration, region))
    for op, indices in region.operands.items():
        own = {index: histograms[op.operands[index]] for index in indices}
        if all(histogram.is_reached for histogram in own.values()):
            result.operands[op] = {index: each.best_parameters for index, each in own.items()}
    for layer, weights in round_layers(calibration, assignment).items():
        for use in layer.uses:
            x = use.op.operands[0]
            result.weights.setdefault(use.op, []).append((use, weights))
            if x in calibration.steady:
                result.steady[use.op] = layer in calibration.calibrated
            if _takes_wide_input(calibration, layer, x):
                result.operands.pop(use.op, None)
            elif use.op in region.operands:
                result.operands[use.op] = {0: calibration.input_parameters(layer, x, region)}
    return result


def round_layers(calibration: Calibration, assignment: Assignment) -> dict[Layer, QuantizedWeights]:
    """The quantised weights of each layer that does not stay in floats."""
    selection, known = calibration.selection, calibration.rounded
    wanted = {layer: scheme for layer, scheme in assignment.items() if scheme is not Scheme.FLOAT}
    missing = [layer for layer, scheme in wanted.items() if (layer, scheme) not in known]
    region = calibration.static_region(selection.at(8))
    with progress("Rounding", len(missing)) as begin:
        for statistics, layers in by_statistics(missing, calibration.statistics).items():
            inputs: dict[bool, LayerInputs] = {}  # layers share the Hessian's costly factors
            for layer in layers:
                begin(layer.name)
                scheme = wanted[layer]
                smoothing = calibration.smoothing(layer, scheme)
                if statistics.has_hessian and smoothing.is_plain not in inputs:
                    gptq = Gptq(smoothing.hessian(statistics), statistics.count)
                    inputs[smoothing.is_plain] = LayerInputs(gptq, statistics.mean)
                storage = format_for(layer, scheme, portable=selection.options.portable)
                if scheme.is_static and not calibration.kernels.forms.per_channel_weights:
                    storage = replace(storage, has_one_scale=True)
                bias = _static_bias(calibration, layer, region) if scheme.is_static else None
                known[layer, scheme] = round_layer(
                    layer, scheme, storage, smoothing, inputs.get(smoothing.is_plain), bias
                )
    return {layer: known[layer, scheme] for layer, scheme in wanted.items()}


def _unused_factors(
    calibration: Calibration, region: StaticRegion
) -> Iterator[tuple[Operation, Array]]:
    """The factors after activations whose channels stay floats, where a Mul only costs time."""
    layers = calibration.weighted_ops
    for op in walk(calibration.selection.module) if calibration.observer else ():
        if not isinstance(op, nn.Multiply) or not (y := activation_before(op.result)):
            continue
        if y is op.result or not (gate := SelfGate.before(y)) or gate.x in region.gated:
            continue
        channels = Channels.around(op.result, layers)
        ops = (*channels.producers, *(use.operation for x in channels.values for use in x.uses))
        is_alone = channels.activations == [y] and not channels.why_fixed
        if is_alone and region.operands.keys().isdisjoint(ops) and (scaling := scaling_after(y)):
            yield scaling


def _static_bias(calibration: Calibration, layer: Layer, region: StaticRegion) -> StaticBias:
    inputs = [use.op.operands[0] for use in layer.uses if use.kind is not LayerKind.TABLE]
    # A budget may end the region elsewhere, and an input then has parameters of its own.
    found = (calibration.input_parameters(layer, x, r) for x in inputs for r in (region, None))
    return StaticBias(bias_sizes(layer), min(each.scale for each in found))


def _takes_wide_input(calibration: Calibration, layer: Layer, x: SSAValue) -> bool:
    """Whether `x` is a short mean of bytes with outliers, which a lowering holds in two bytes."""
    if not calibration.selection.is_for_lowering or layer.kinds != {LayerKind.PRODUCT}:
        return False
    mean = reshape_sources(x)[-1]
    is_plain = calibration.smoothings.get(layer, Smoothing()).is_plain
    if not is_plain or mean not in calibration.outliers:
        return False
    if not isinstance(op := mean.owner, nn.GlobalAveragePool | nn.ReduceMean):
        return False
    return dims.at_most(facts(op.x).size // facts(mean).size, _LONGEST_WIDE_MEAN)
