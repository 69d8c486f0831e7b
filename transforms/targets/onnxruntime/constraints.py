"""What ONNX Runtime can run, and so what rules may create."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import dims, names, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.dtypes import F16, F32
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp, add_detached, building_detached
from planish.execution.onnxruntime_releases import TABLED, Release
from planish.transforms.rewrite.legality import Constraint, Illegal, unsupported
from planish.transforms.rewrite.target import Target
from planish.transforms.targets.onnxruntime.attention import (
    changes_hidden_scores,
    with_readable_mask,
)

FUSED = (
    *(nn.Relu, nn.Clip, nn.PRelu, nn.ThresholdedRelu, nn.HardSigmoid, nn.HardSwish, nn.Swish),
    *(nn.Gelu, nn.Softplus, nn.Mish, nn.ChannelNormalization, nn.TrailingNormalization),
    *(nn.Attention, nn.RotaryEmbedding),
)

_FIRST_WITH_ATTENTION = 23

_OPSETS_FOR_TEXT = (18, 20, 23, 24)
"""Text without an opset is judged at the first of these opsets that has the op."""


@dataclass
class HasKernel(Constraint):
    """ONNX Runtime must have a kernel for each op."""

    spares_quantization: bool = True
    """Without its quantising ops a model would run, but at four times the size."""

    def check(self, op: NnOp, target: Target) -> Illegal | None:
        if self.spares_quantization and isinstance(op, nn.LinearQuantization):
            return None
        return unsupported(_why_no_kernel(op, target.opset))


@dataclass
class KeepsRunning(Constraint):
    """A model may hold what ONNX Runtime cannot run, but no rule brings more of that into it."""

    nonzero: frozenset[Expr] = frozenset()
    """`--max-opset` accepts that a fused op fails where one of these sizes of the inputs is 0."""
    chosen_opset: int | None = None
    _rescored: tuple[str, ...] = ()

    def check_new(self, op: NnOp, replaced: Sequence[Operation], target: Target) -> Illegal | None:
        own = [old for old in replaced if isinstance(old, NnOp)]
        if reason := _why_no_kernel(op, target.opset):
            # A model that it cannot run is for another runtime, which may lack a fused op too.
            alike = (old for old in own if type(old) is type(op) or not isinstance(op, FUSED))
            failed = any(_why_no_kernel(old, target.opset) for old in alike)
            return None if failed else unsupported(reason)
        reason = _why_not_empty(op, self.nonzero)
        if reason and any(_why_not_empty(old, self.nonzero) for old in own):
            return None
        return unsupported(reason)

    def start_from(self, module: ModuleOp, target: Target) -> None:
        """Notes the attention ops whose hidden scores change, before they may be decomposed."""
        if (own := target.own_opset) is not None and (opset := self.chosen_opset) is not None:
            ops = (op for op in _ops(module) if changes_hidden_scores(op, own, opset))
            self._rescored = tuple(map(names.display_name, ops))

    def stages(self, module: ModuleOp, target: Target) -> Iterator[Target]:
        """A model that runs should still run at another opset."""
        from planish.transforms.targets.onnxruntime.kernels import NEWEST_OPSET

        if target.opset is not None and target.opset <= NEWEST_OPSET and _ran(module, target):
            yield target.adding(HasKernel())

    def warnings(self, module: ModuleOp, target: Target) -> Iterator[str]:
        if target.own_opset is None or target.opset in (None, target.own_opset):
            return
        from planish.transforms.targets.onnxruntime.kernels import NEWEST_OPSET

        if target.own_opset <= NEWEST_OPSET < (target.opset or 0):
            yield f"ONNX Runtime loads opsets up to {NEWEST_OPSET}, so it cannot run the result"
            return
        for name in self._rescored:
            yield f"ONNX Runtime gives the hidden scores of '{name}' other values at this opset"
        failing = defaultdict(list)
        for op in _ops(module) if _ran(module, target) else ():
            if reason := _why_no_kernel(op, target.opset):
                failing[reason].append(op)
        for reason, (first, *others) in failing.items():
            more = f" and {len(others)} more" if others else ""
            yield f"{reason}, so it cannot run '{names.display_name(first)}'{more}"


@dataclass
class ReadableAttention(Constraint):
    """A fused attention gets the form for ONNX Runtime, which is right on any device."""

    nonzero: frozenset[Expr]
    """The sizes at whose 0 `--max-opset` accepts that the runtime's attention fails."""

    def adapted(self, fused: NnOp, target: Target) -> NnOp:
        if not isinstance(fused, nn.Attention):
            return fused
        with building_detached() as made:
            adapted = with_readable_mask(fused)
        for op in made:
            add_detached(op)
        # Another device needs the form only if it has the ops for it.
        is_wanted = target.find(KeepsRunning) or not any(map(target.check_new, made))
        return adapted if is_wanted else fused

    def assumes_nonzero(self, size: Dim, target: Target) -> bool:
        has_attention = target.opset is None or target.opset >= _FIRST_WITH_ATTENTION
        return has_attention and dims.symbols(size) <= self.nonzero


def is_lost(op: NnOp, old_opset: int, new_opset: int, release: Release) -> bool:
    """Whether `op`, which both opsets have, would stop working with the new one."""
    if changes_hidden_scores(op, old_opset, new_opset) or _changes_levels(op, old_opset, new_opset):
        return True
    is_lacking = _why_no_kernel(op, new_opset, release) is not None
    return is_lacking and not _why_no_kernel(op, old_opset, release)


def _why_no_kernel(op: NnOp, opset: int | None, release: Release = TABLED) -> str | None:
    if isinstance(op, nn.Constant | nn.Yield) or (opset is None and not _is_rare(op)):
        return None
    from planish.formats.onnx.emission import why_unwritable  # text-only runs seldom need it
    from planish.transforms.targets.onnxruntime.kernels import why_no_kernel

    opset = opset or next((v for v in _OPSETS_FOR_TEXT if not why_unwritable(op, v)), None)
    return None if opset is None else why_no_kernel(op, opset, release)


def _ran(module: ModuleOp, target: Target) -> bool:
    """Whether the opset changes, and the runtime has each op at the model's own."""
    if (own := target.own_opset) in (None, target.opset):
        return False
    return not any(_why_no_kernel(op, own) for op in _ops(module))


def _ops(module: ModuleOp) -> Iterator[NnOp]:
    return (op for op in walk(module) if isinstance(op, NnOp))


def _changes_levels(op: NnOp, old_opset: int, new_opset: int) -> bool:
    """Before opset 23 the runtime divides by a 16-bit scale in 32 bits, and from then on in 16."""
    is_narrow = isinstance(op, nn.QuantizeLinear) and op.division_type.bits < 32
    return is_narrow and (old_opset < 23) != (new_opset < 23)


def _is_rare(op: NnOp) -> bool:
    """Whether `op` is fused, in a rare type. Text without an opset is checked only for such ops."""
    return isinstance(op, FUSED) and facts(op.result).dtype not in (F16, F32)


def _why_not_empty(op: NnOp, may_fail: frozenset[Expr]) -> str | None:
    """Says why the runtime may reject `op` on an empty tensor, but for sizes made of `may_fail`."""
    if isinstance(op, nn.Pool):
        return _why_not_padded(op)
    if isinstance(op, nn.Attention | nn.GroupNormalization):
        operands = op.operands[:2] if isinstance(op, nn.Attention) else [op.x]
        for size in (size for value in operands for size in facts(value).shape or ()):
            is_accepted = isinstance(size, Expr) and dims.symbols(size) <= may_fail
            if not is_accepted and not dims.at_most(1, size):
                cause = "a size is not known" if dims.is_anonymous(size) else f"{size} may be 0"
                return f"ONNX Runtime would reject an empty operand, and {cause}"
    return None


def _why_not_padded(op: nn.Pool) -> str | None:
    if (shape := facts(op.x).shape) is None or not op.pads:
        return None
    axes = zip(shape[2:], op.pads, op.pads[len(op.kernel) :], op.kernel, strict=False)
    if any(dims.at_most(k, a + b) and not dims.at_most(1, size) for size, a, b, k in axes):
        return "ONNX Runtime would reject an empty axis that the padding fills"
    return None
