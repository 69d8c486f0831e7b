"""Cuts a long signal into overlapping tiles, and runs a chain of narrow convolutions on those.

The blocked kernel gives each thread whole rows, so one row would keep one or two threads busy.
Each layer pads a tile as it padded the signal. That is right at the signal's own ends, and
elsewhere it spoils only the tile's halo, which is dropped.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis import cost
from planish.analysis.constants import is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.layout import convolutions
from planish.transforms.rules.layout.convolutions import BLOCK, as_row, crops
from planish.transforms.rules.layout.sinking import suits_any_layout
from planish.transforms.toolkit.build import Value, tensor
from planish.transforms.toolkit.constants import derived
from planish.transforms.toolkit.reshape import padded

_MOST_FILTERS = 128
"""With more, the windows' copies take less of a layer's time than the halos would add."""
_USUAL_HALOS = 100
"""A signal of usual length must be as long as so many halos."""
_COPIES_SAVED = 10
"""The windows must hold so many times the elements that go into the tiles and out of them."""
_TILES = 8
"""A very short signal has fewer, and a long one a multiple, up to this number's square."""


@dataclass(frozen=True)
class _ConvChain:
    """Layers that compute the last one's result from `source` and constants alone."""

    source: SSAValue
    ops: tuple[NnOp, ...]
    halo: int
    """How far the result reaches into the source, to either side."""
    rate: int
    """The positions of the result for each one of the source."""
    copied: Fraction
    """The elements in the layers' windows, for each position of the result."""

    @property
    def saves_copies(self) -> bool:
        ends = (cost.estimate(facts(x).dims[1]) for x in (self.source, self.ops[-1].result))
        return self.copied >= _COPIES_SAVED * (Fraction(next(ends), self.rate) + next(ends))


class TileConvolutions(Rule):
    """A chain of narrow 1-D convs -> the same on a batch of overlapping tiles, each one row"""

    numerics = ROUNDING
    is_optional = True
    roots = (nn.Conv, nn.ConvTranspose, Elementwise)

    def match(self, op: NnOp) -> Outcome:
        if not self._is_local(op) or all(self._is_local(use.operation) for use in op.result.uses):
            return None
        if not (chains := [chain for chain in self._chains(op) if chain.copied]):
            return None
        lengths = (cost.estimate(facts(chain.source).dims[2]) for chain in chains)
        short = [c for c, n in zip(chains, lengths, strict=True) if c.halo * _USUAL_HALOS <= n]
        if not short:
            return Declined(f"the signal is not shown to be {_USUAL_HALOS} halos long")
        if not (paying := [chain for chain in short if chain.saves_copies]):
            return Declined("its windows take less copying than the tiles would")
        return _on_tiles(paying[-1])

    def _is_local(self, op: Operation) -> bool:
        """Whether the op does the same all along a signal, and keeps or multiplies its length."""
        if not isinstance(op, NnOp) or op.is_pinned or len(op.results) != 1:
            return False
        shape = facts(op.result).shape or ()
        if len(shape) != 3 or not isinstance(shape[1], int) or facts(op.result).dtype is not F32:
            return False
        if isinstance(op, nn.Conv | nn.ConvTranspose) and not convolutions.is_along_a_line(op):
            return False
        if isinstance(op, nn.ConvTranspose):
            if convolutions.why_no_phases(op, self.options):
                return False
            return sum(crops(op)) == weights(op.weight).shape[2] - op.explicit_strides[0]
        if isinstance(op, nn.Conv):
            return not convolutions.why_no_gain(op, self.options) and _is_narrow_and_padded(op)
        if not suits_any_layout(op) or convolutions.why_stored_twice(op, self.options):
            return False
        return all(
            padded(facts(x).dims, 3)[::2] == (1, 1)
            if is_constant(x)
            else len(facts(x).shape or ()) == 3 and facts(x).dims[1] == shape[1]
            for x in op.operands
        )

    def _chains(self, last: NnOp) -> Iterator[_ConvChain]:
        """Yields the chains that end with `last`, from the shortest to the longest."""
        halos, rates = {SSAValue.get(last): 0}, {SSAValue.get(last): 1}
        ops, copied = dict[NnOp, None](), Fraction()
        for op in _backwards(last):
            if halos.keys().isdisjoint(op.results):
                continue
            if not isinstance(op, NnOp) or not self._is_local(op):
                return
            if op is not last and any(use.operation not in ops for use in op.result.uses):
                return
            halo, rate = halos.pop(op.result), rates.pop(op.result)
            if isinstance(op, nn.ConvTranspose):
                (stride,), (_, filters, taps) = op.explicit_strides, weights(op.weight).shape
                halo, rate = -(-(halo + max(crops(op))) // stride), rate * stride
                copied += Fraction(filters * taps, rate)
            elif isinstance(op, nn.Conv):
                _, channels, taps = weights(op.weight).shape
                halo += max(op.explicit_pads or ())
                copied += Fraction(channels * op.group * taps * (taps > 1), rate)
            ops[op] = None
            for x in (x for x in op.operands if not is_constant(x)):
                if rates.setdefault(x, rate) != rate:
                    return
                halos[x] = max(halo, halos.get(x, 0))
            if len(halos) == 1:
                ((source, halo),) = halos.items()
                yield _ConvChain(source, tuple(reversed(ops)), halo, rates[source], copied)


def _backwards(op: Operation | None) -> Iterator[Operation]:
    while op is not None:
        yield op
        op = op.prev_op


def _is_narrow_and_padded(op: nn.Conv) -> bool:
    (filters, depth, taps), pads = weights(op.weight).shape, op.explicit_pads
    if pads is None or op.explicit_strides != (1,):
        return False
    is_dense = op.group == 1 and depth % BLOCK == 0 and filters <= _MOST_FILTERS
    is_depthwise = op.group == filters and depth == 1 and filters % BLOCK == 0
    return (is_dense or is_depthwise) and sum(pads) == (taps - 1) * op.explicit_dilations[0]


def channels_scaled(row: Value, factor: float) -> nn.Conv:
    """Multiplies by a depthwise convolution, which the runtime runs in its blocked layout."""
    channels = cost.estimate(tensor(row).dims[1])
    return nn.Conv(row, np.full((channels, 1, 1, 1), factor, np.float32), group=channels)


def _on_tiles(chain: _ConvChain) -> Value:
    """The tiles are cut and joined with the channels last, where a gather copies whole runs."""
    halo, rate, shape = chain.halo, chain.rate, nn.ShapeOf(chain.source)
    batch, channels, length = (nn.Gather(shape, axis) for axis in range(3))
    # The halos add at most a quarter to the work, and a sixteenth once the count can grow.
    few, times = (_within(nn.Divide(length, n * halo), 1, _TILES) for n in (8, 32 * _TILES))
    count = nn.Multiply(few, times)
    step = nn.Maximum(nn.Divide(nn.Add(length, nn.Subtract(count, 2 * halo + 1)), count), 1)
    width = nn.Minimum(nn.Add(step, 2 * halo), length)
    starts = nn.Minimum(nn.Multiply(nn.Range(0, count, 1), step), nn.Subtract(length, width))
    places = nn.Reshape(nn.Add(nn.Unsqueeze(starts, [1]), nn.Range(0, width, 1)), [-1])
    tiles = nn.Gather(nn.Transpose(chain.source, perm=(0, 2, 1)), places, axis=1)
    tiles_apart = _in_shape(tiles, nn.Multiply(batch, count), width, channels)

    result = _as_rows(chain, nn.Unsqueeze(nn.Transpose(tiles_apart, perm=(0, 2, 1)), [2]))
    filters = cost.estimate(tensor(result).dims[1])
    result = nn.Transpose(nn.Squeeze(result, [2]), perm=(0, 2, 1))
    in_a_line = _in_shape(result, batch, nn.Multiply(count, width), rate * filters)
    wanted = nn.Range(0, length, 1)
    owners = _within(nn.Divide(nn.Subtract(wanted, halo), step), 0, nn.Subtract(count, 1))
    offsets = nn.Subtract(wanted, nn.Gather(starts, owners))
    kept = nn.Gather(in_a_line, nn.Add(nn.Multiply(owners, width), offsets), axis=1)
    return nn.Transpose(_in_shape(kept, batch, nn.Multiply(length, rate), filters), perm=(0, 2, 1))


def _as_rows(chain: _ConvChain, source: Value) -> Value:
    rows = {chain.source: source}
    for op in chain.ops:
        row: Value
        if isinstance(op, nn.Conv):
            row = _convolved(op, rows[op.x])
        elif isinstance(op, nn.ConvTranspose):
            row = as_row(SSAValue.get(convolutions.by_phases(op, rows[op.x])))
            # A residual that starts in the blocked layout keeps the sums there.
            is_residual = any(isinstance(use.operation, nn.Add) for use in op.result.uses)
            if is_residual and weights(op.weight).shape[1] % BLOCK == 0:
                row = channels_scaled(row, 1)
        else:
            row = op.with_inputs(*(x and (rows.get(x) or as_row(x)) for x in op.inputs))
        rows[op.result] = row
    return rows[chain.ops[-1].result]


def _convolved(op: nn.Conv, row: Value) -> Value:
    """The runtime would fill a single filter up to a block, and compute all of that."""
    conv = convolutions.over_one_row(op, row)
    filters, channels, taps = weights(op.weight).shape
    if filters > 1 or taps == 1:
        return conv
    shape = channels, 1, 1, taps
    each = derived(lambda data: data.reshape(shape), op.weight, shape=shape)
    ones = np.ones((1, channels, 1, 1), np.float32)
    return nn.Conv(conv.with_inputs(row, each, group=channels), ones, op.bias)


def _within(x: Value, low: int, high: Value | int) -> Value:
    return nn.Minimum(nn.Maximum(x, low), high)


def _in_shape(x: Value, *sizes: Value | int) -> Value:
    """A size of 0 copies that of `x`, which is then 0 too."""
    entries = (nn.constant([n]) if isinstance(n, int) else nn.Unsqueeze(n, [0]) for n in sizes)
    return nn.Reshape(x, nn.Concat(*entries, axis=0))
