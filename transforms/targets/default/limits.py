"""The limits of the shipped profiles that a model keeps to."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import nn
from planish.dialects.dtypes import BF16, F16, F32
from planish.dialects.op import NnOp
from planish.formats.onnx.emission import emit_unchecked
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.proto.node import NoMapping
from planish.transforms.legalize.illegal_ops import written_ops
from planish.transforms.registry import SHIPPED_PROFILES
from planish.transforms.rewrite.legality import Illegal
from planish.transforms.targets.profile.conditions import CONDITIONS
from planish.transforms.targets.profile.limits import Limits
from planish.transforms.targets.profile.op_limits import WRONG_VALUES, OpLimits
from planish.transforms.targets.profile.reader import read_profile


class KeptLimits:
    """A profile's limit holds only for most ops that it names, so a model may work beyond it.

    That is why the limits count one by one. Only a missing op rules a runtime out.
    """

    def __init__(self, module: ModuleOp, opset: int) -> None:
        profiles = map(read_profile, SHIPPED_PROFILES)
        # A model beyond a GPU's limits still works, on the CPU.
        self._profiles = [_lenient(each) for each in profiles if not each.cuda_kernels]
        self._broken: set[tuple[Limits, type[NnOp], str]] = set()
        for op in written_ops(module):
            for limits, illegal in list(self._violations(op, opset)):
                if illegal.limit is not None:
                    self._broken.add((limits, type(op), illegal.limit))
                elif limits in self._profiles:
                    self._profiles.remove(limits)
            if isinstance(op, nn.Attention):
                # A rule that spells out its causal mask hides no more rows than it did.
                self._broken.update((p, nn.Attention, "no_hidden_rows") for p in self._profiles)
            if isinstance(op, nn.Log) and isinstance(op.x.owner, nn.Softmax):
                # It underflows on every runtime, so the fused op can do no worse.
                self._broken.update((p, nn.LogSoftmax, WRONG_VALUES) for p in self._profiles)

    def new_violations(self, op: NnOp, opset: int) -> Iterator[Illegal]:
        """Gives each reason why `op` is illegal on a runtime where the model may have worked."""
        for limits, illegal in self._violations(op, opset):
            if (limits, type(op), illegal.limit) not in self._broken:
                yield illegal

    def _violations(self, op: NnOp, opset: int) -> Iterator[tuple[Limits, Illegal]]:
        row = ROW_OF.get(type(op))  # most ops are of no concern, and emitting takes time
        if concerned := [p for p in self._profiles if row is None or p.mentions(row.op_type)]:
            with suppress(NoMapping):
                root = emit_unchecked(op, opset)
                yield from ((p, why) for p in concerned for why in p.violations(op, root, opset))


def _lenient(limits: Limits) -> Limits:
    """Drops the limits whose workarounds would mostly just cost: the cautious needs, and those on
    16-bit floats, since such models are mostly for GPUs.
    """

    def widened(table: OpLimits) -> OpLimits:
        floats = {port: each | {F16, BF16} for port, each in table.dtypes.items() if F32 in each}
        needs = tuple(name for name in table.needs if not CONDITIONS[name].is_cautious)
        return replace(table, dtypes={**table.dtypes, **floats}, needs=needs)

    return replace(limits, op={op_type: widened(table) for op_type, table in limits.op.items()})
