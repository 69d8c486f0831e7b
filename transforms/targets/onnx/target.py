"""Accepts whatever ONNX can spell at the opset."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError
from planish.transforms.engine.options import Options
from planish.transforms.engine.target import Target
from planish.transforms.targets.onnx.passed_through import ConvertVersion, ExpandDefinition


@dataclass(frozen=True)
class Onnx(Target):
    """It imports the format only once it has an opset, so that text-only runs never load ONNX."""

    own_opset: int | None = None
    """The model's, before any change."""

    decompositions = (ConvertVersion, ExpandDefinition)

    @classmethod
    @contextmanager
    def open(cls, module: ModuleOp, options: Options) -> Iterator[Self]:
        """After the block, the module has the target's opset."""
        own = model.opsets(module).get(model.STANDARD_DOMAIN)
        target = cls.of(module, options, own)
        if options.opset is None and target.opset == own and not target.may_rise(options):
            yield target
            return
        from planish.formats.onnx.versions import check_opset, set_standard_opset
        from planish.transforms.targets.onnx.opsets import rising

        if options.opset is not None:
            check_opset(options.opset)
            if options.max_opset is not None and options.max_opset < options.opset:
                limit = options.max_opset
                raise PlanishError(f"--opset {options.opset} is above --max-opset {limit}")
        if target.may_rise(options):
            with rising(module, options.max_opset or 0, target) as ceiling:
                yield replace(target, opset=ceiling)
        else:
            yield target
            if target.opset is not None and target.opset != own:
                set_standard_opset(module, target.opset)

    @classmethod
    def of(cls, module: ModuleOp, options: Options, own_opset: int | None) -> Self:
        return cls(options.target, own_opset if options.opset is None else options.opset, own_opset)

    def may_rise(self, options: Options) -> bool:
        return None not in (self.opset, options.max_opset) and options.opset is None

    def is_lost(self, op: NnOp, old_opset: int, new_opset: int) -> bool:
        """Whether `op`, which both opsets can spell, would stop working with the new one."""
        return False

    def why_unwritable(self, op: NnOp) -> str | None:
        if self.opset is None:
            return None
        from planish.formats.onnx.spelling import why_changed, why_unwritable

        return why_unwritable(op, self.opset) or why_changed(op, self.own_opset, self.opset)

    @property
    def title(self) -> str:
        return f"opset {self.opset}"

    def label(self, op: NnOp) -> str:
        if self.opset is None:
            return op.name
        from planish.formats.onnx.spelling import node_type

        return node_type(op)
