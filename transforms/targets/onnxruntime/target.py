"""What ONNX Runtime can run, and so what rules may create."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from planish.dialects import dims, names, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.dtypes import F16, F32
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Target
from planish.transforms.targets.onnx.target import Onnx
from planish.transforms.targets.onnxruntime.attention import (
    changes_hidden_scores,
    with_readable_mask,
)
from planish.transforms.targets.onnxruntime.decompositions import VENDOR_DECOMPOSITIONS, best_opset
from planish.transforms.targets.onnxruntime.empty_tensors import why_not_empty

FUSED = (
    *(nn.Relu, nn.Clip, nn.PRelu, nn.ThresholdedRelu, nn.HardSigmoid, nn.HardSwish, nn.Swish),
    *(nn.Gelu, nn.Softplus, nn.Mish, nn.ChannelNormalization, nn.TrailingNormalization),
    *(nn.Attention, nn.RotaryEmbedding),
)

_FIRST_WITH_ATTENTION = 23

_OPSETS_FOR_TEXT = (18, 20, 23, 24)
"""Text is judged at the first of these that has the op."""


@dataclass(frozen=True)
class OnnxRuntime(Onnx):
    """A model may hold what ONNX Runtime cannot run, but no rule brings more of that into it."""

    empty_inputs_may_fail: frozenset[Expr] = frozenset()
    """`--max-opset` accepts that a fused op fails where one of these sizes of the inputs is 0."""
    needs_kernels: bool = False
    rescored: tuple[str, ...] = ()
    """The attention ops whose hidden scores the opset changes. Noted early, as they may be
    decomposed."""

    passes: ClassVar[tuple[str, ...]] = ("nn-avoid-runtime-faults",)
    decompositions = (*Onnx.decompositions, *VENDOR_DECOMPOSITIONS)

    @classmethod
    def of(cls, module: ModuleOp, options: Options, own_opset: int | None) -> Self:
        target = super().of(module, options, own_opset)
        if own_opset is not None and options.opset is not None:
            ops = (op for op in _ops(module) if changes_hidden_scores(op, own_opset, options.opset))
            target = replace(target, rescored=tuple(map(names.display_name, ops)))
        if options.max_opset is None:
            return target
        inputs = (v for f in module.ops if isinstance(f, FuncOp) and f.body.blocks for v in f.args)
        sizes = (size for value in inputs for size in facts(value).shape or ())
        return replace(target, empty_inputs_may_fail=frozenset().union(*map(dims.symbols, sizes)))

    def opset_for_standard_ops(self, module: ModuleOp) -> int | None:
        vendors = (op for op in _ops(module) if isinstance(op, nn.VendorOp))
        wanted = max(map(best_opset, filter(self.refuses_vendor_op, vendors)), default=0)
        return wanted if wanted > (self.opset or wanted) else None

    def refuses_vendor_op(self, op: NnOp) -> bool:
        return self.standard_ops

    @property
    def is_for_runtime(self) -> bool:
        """Whether the result is ONNX that ONNX Runtime may have to run."""
        return self.opset is not None

    def why_unsupported(self, op: NnOp) -> str | None:
        # Without its quantising ops a model would run, but at four times the size.
        is_needed = self.needs_kernels and not isinstance(op, nn.LinearQuantization)
        return super().why_unsupported(op) or (self._why_no_kernel(op) if is_needed else None)

    def why_not_introduce(self, op: NnOp, replaced: Sequence[Operation]) -> str | None:
        own = (old for old in replaced if isinstance(old, NnOp))
        return super().why_not_introduce(op, replaced) or self.why_may_fail(op, own)

    def why_may_fail(self, op: NnOp, replaced: Iterable[NnOp]) -> str | None:
        """Why the runtime may fail on `op`, where it did not on the `replaced` ops."""
        if reason := self._why_no_kernel(op):
            # A model that it cannot run is for another runtime, which may lack a fused op too.
            alike = (old for old in replaced if type(old) is type(op) or not isinstance(op, FUSED))
            return None if any(map(self._why_no_kernel, alike)) else reason
        reason = why_not_empty(op, self.empty_inputs_may_fail)
        if reason and any(why_not_empty(old, self.empty_inputs_may_fail) for old in replaced):
            return None
        return reason

    def _why_no_kernel(self, op: NnOp, opset: int | None = None) -> str | None:
        opset = opset or self.opset
        if isinstance(op, nn.Constant | nn.Yield) or (opset is None and not _is_rare(op)):
            return None
        from planish.formats.onnx.emission import why_unwritable  # text-only runs seldom need it
        from planish.transforms.targets.onnxruntime.kernels import why_no_kernel

        opset = opset or next((v for v in _OPSETS_FOR_TEXT if not why_unwritable(op, v)), None)
        return None if opset is None else why_no_kernel(op, opset)

    def is_lost(self, op: NnOp, old_opset: int, new_opset: int) -> bool:
        if changes_hidden_scores(op, old_opset, new_opset) or _changes_levels(
            op, old_opset, new_opset
        ):
            return True
        return bool(self._why_no_kernel(op, new_opset)) and not self._why_no_kernel(op, old_opset)

    def adapted(self, fused: NnOp) -> NnOp:
        return with_readable_mask(fused) if isinstance(fused, nn.Attention) else fused

    def attention_may_fail_at_zero(self, size: Dim) -> bool:
        has_attention = self.opset is None or self.opset >= _FIRST_WITH_ATTENTION
        return has_attention and dims.symbols(size) <= self.empty_inputs_may_fail

    def stages(self, module: ModuleOp) -> Iterator[Target]:
        """A model that runs should still run at another opset."""
        from planish.transforms.targets.onnxruntime.kernels import NEWEST_OPSET

        if self.opset is not None and self.opset <= NEWEST_OPSET and self._ran(module):
            yield replace(self, needs_kernels=True)

    def warnings(self, module: ModuleOp) -> Iterable[str]:
        yield from self.opset_warnings(module)
        if self.own_opset is None or self.opset in (None, self.own_opset):
            return
        from planish.transforms.targets.onnxruntime.kernels import NEWEST_OPSET

        if self.own_opset <= NEWEST_OPSET < (self.opset or 0):
            yield f"ONNX Runtime loads opsets up to {NEWEST_OPSET}, so it cannot run the result"
            return
        for name in self.rescored:
            yield f"ONNX Runtime gives the hidden scores of '{name}' other values at this opset"
        failing = defaultdict(list)
        for op in _ops(module) if self._ran(module) else ():
            if reason := self._why_no_kernel(op):
                failing[reason].append(op)
        for reason, (first, *others) in failing.items():
            more = f" and {len(others)} more" if others else ""
            yield f"{reason}, so it cannot run '{names.display_name(first)}'{more}"

    def _ran(self, module: ModuleOp) -> bool:
        """Whether the opset changes, and the runtime has each op at the model's own."""
        if (own := self.own_opset) in (None, self.opset):
            return False
        return not any(self._why_no_kernel(op, own) for op in _ops(module))


def _ops(module: ModuleOp) -> Iterator[NnOp]:
    return (op for op in walk(module) if isinstance(op, NnOp))


def _changes_levels(op: NnOp, old_opset: int, new_opset: int) -> bool:
    """Before opset 23 the runtime divides by a 16-bit scale in 32 bits, and from then on in 16."""
    is_narrow = isinstance(op, nn.QuantizeLinear) and op.division_type.bits < 32
    return is_narrow and (old_opset < 23) != (new_opset < 23)


def _is_rare(op: NnOp) -> bool:
    """Text without an opset is held to ONNX Runtime's kernels only for these."""
    return isinstance(op, FUSED) and facts(op.result).dtype not in (F16, F32)
