"""Decomposes a vendor's ops early, so that the middle passes also work on what they become."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.transforms.legalize.legalization import FitTarget
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target, target_kind


def _may_be_vendors(op: Operation) -> bool:
    return isinstance(op, nn.VendorOp) or (isinstance(op, nn.Opaque) and op.version is None)


@dataclass(frozen=True)
class _OnlyVendorOps(Target):
    """Refuses the vendor's ops that `real` does, and judges the ops that replace them."""

    real: Target = field(default_factory=Target)
    others: frozenset[Operation] = frozenset()
    """The ops that the model had. `nn-fit-target` sees to those."""
    is_strict: bool = True

    def why_unsupported(self, op: NnOp) -> str | None:
        if op in self.others:
            return None
        if _may_be_vendors(op):
            return self.real.why_not_create(op, [op])
        return self.real.why_not_create(op) if self.is_strict else self.real.why_unwritable(op)


class DecomposeVendorOps(FitTarget):
    """Decomposes each vendor's op that `standard_ops` or the target refuses, by the rules of
    `nn-fit-target`.
    """

    name = "nn-decompose-vendor-ops"
    reads = CREATING

    @property
    def tolerated_discontinuities(self) -> tuple[type[NnOp], ...]:  # type: ignore[override]
        """Whoever asks for standard ops accepts their rounding."""
        return (NnOp,) if self.options.standard_ops else super().tolerated_discontinuities

    @classmethod
    def all_rules(cls) -> tuple[()]:
        return ()  # they are listed with `nn-fit-target`

    def applies(self) -> bool:
        return (
            self.options.standard_ops or FitTarget.name in target_kind(self.options.target).passes
        )

    def transform(self, module: ModuleOp, run: Run) -> bool:
        ops = list(walk(module))
        others, changed = frozenset(op for op in ops if not _may_be_vendors(op)), False
        for is_strict in (True, False):
            if any(_may_be_vendors(op) and op.parent is not None for op in ops):
                target = _OnlyVendorOps(real=run.target, others=others, is_strict=is_strict)
                changed |= self._follow(self._routes(run, target), module, run)
        if changed or self.options.standard_ops:
            _drop_unused_domains(module)
        return changed


def _drop_unused_domains(module: ModuleOp) -> None:
    """Some runtimes refuse a model that only imports a domain which they do not know."""
    ops, imported = list(walk(module)), model.opsets(module)
    if not model.local_functions(module) and not any(isinstance(op, nn.VendorOp) for op in ops):
        used = {model.STANDARD_DOMAIN, *(op.domain for op in ops if isinstance(op, nn.Opaque))}
        if imported.keys() - used:
            model.set_opsets(module, {d: version for d, version in imported.items() if d in used})
