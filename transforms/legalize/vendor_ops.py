"""Decomposes a vendor's ops early, so that the middle passes also work on what they become."""

from __future__ import annotations

from collections.abc import Set
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.transforms.legalize.legalization import FitTarget
from planish.transforms.rewrite.legality import Illegal
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import Target, target_kind


def _may_be_vendors(op: Operation) -> bool:
    return isinstance(op, nn.VendorOp) or (isinstance(op, nn.Opaque) and op.version is None)


def _check(target: Target, others: Set[Operation], is_strict: bool, op: NnOp) -> Illegal | None:
    """Judges the vendor's ops and those that replace them. `nn-fit-target` sees to the `others`."""
    if op in others:
        return None
    if _may_be_vendors(op):
        return target.check_new(op, [op])
    return target.check_new(op) if is_strict else target.check_writable(op)


class DecomposeVendorOps(FitTarget):
    """Decomposes each vendor's op that is illegal for `standard_ops` or the target, by the rules
    of `nn-fit-target`.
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
                check = partial(_check, run.target, others, is_strict)
                changed |= self.legalize(module, run, check)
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
