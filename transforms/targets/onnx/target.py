"""Accepts whatever ONNX can spell at the opset."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import model, nn
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import is_from_plugin, lacks_onnx_name
from planish.support.errors import PlanishError
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.target import Target
from planish.transforms.targets.onnx.passed_through import ConvertVersion, ExpandDefinition


@dataclass(frozen=True)
class Onnx(Target):
    """It imports the format only once it has an opset, so that text-only runs never load ONNX."""

    own_opset: int | None = None
    """The model's, before any change."""
    standard_ops: bool = False
    onnx_output: bool = False
    rises_unasked: bool = False

    decompositions: ClassVar[tuple[type[Rule], ...]] = (ConvertVersion, ExpandDefinition)

    @classmethod
    @contextmanager
    def open(cls, module: ModuleOp, options: Options) -> Iterator[Self]:
        """After the block, the module has the target's opset."""
        own = model.opsets(module).get(model.STANDARD_DOMAIN)
        target = cls.of(module, options, own)
        if own is not None and options.max_opset is None and options.opset is None:
            options = replace(options, max_opset=target.opset_for_standard_ops(module))
            target = replace(target, rises_unasked=target.highest_opset(options) is not None)
        highest = target.highest_opset(options)
        if options.opset is None and target.opset == own and highest is None:
            yield target
            return
        from planish.formats.onnx.versions import check_opset, set_standard_opset
        from planish.transforms.targets.onnx.opsets import rising

        if options.opset is not None:
            check_opset(options.opset)
            if options.max_opset is not None and options.max_opset < options.opset:
                limit = options.max_opset
                raise PlanishError(f"--opset {options.opset} is above --max-opset {limit}")
        if highest is not None:
            if own is None and target.opset is not None:  # text need not name an opset
                set_standard_opset(module, target.opset)
            with rising(module, highest, target) as ceiling:
                yield replace(target, opset=ceiling)
        else:
            yield target
            if target.opset is not None and target.opset != own:
                set_standard_opset(module, target.opset)

    @classmethod
    def of(cls, module: ModuleOp, options: Options, own_opset: int | None) -> Self:
        opset = own_opset if options.opset is None else options.opset
        return cls(options.target, opset, own_opset, options.standard_ops, options.onnx_output)

    def opset_for_standard_ops(self, module: ModuleOp) -> int | None:
        """How far the opset must rise for the ops that replace a vendor's, if at all."""
        return None

    def highest_opset(self, options: Options) -> int | None:
        """How far the opset may rise, if at all."""
        return options.max_opset if self.opset is not None and options.opset is None else None

    def is_lost(self, op: NnOp, old_opset: int, new_opset: int) -> bool:
        """Whether `op`, which both opsets can spell, would stop working with the new one."""
        return False

    def why_unwritable(self, op: NnOp) -> str | None:
        if lacks_onnx_name(op):
            return "it has no ONNX form" if self.onnx_output else None
        if self.opset is None:
            return None
        from planish.formats.onnx.emission import why_changed, why_unwritable

        return why_unwritable(op, self.opset) or why_changed(op, self.own_opset, self.opset)

    def why_unsupported(self, op: NnOp) -> str | None:
        if self.standard_ops and not _is_standard(op):
            return "it is no standard op, as --standard-ops demands"
        return super().why_unsupported(op)

    def warnings(self, module: ModuleOp) -> Iterable[str]:
        return self.opset_warnings(module)

    def opset_warnings(self, module: ModuleOp) -> Iterator[str]:
        if self.rises_unasked and self.own_opset is not None and self.opset is not None:
            from planish.transforms.targets.onnx.opsets import lowest_opset

            own = self.own_opset
            if (opset := lowest_opset(module, self, range(own, self.opset), self.opset)) > own:
                rise = f"raises the opset from {own} to {opset}"
                cause = "--standard-ops" if self.standard_ops else "replacing the vendor's ops"
                yield f"{cause} {rise}; --opset {own} keeps it"

    def why_lacks(self, kind: type[NnOp]) -> str | None:
        if self.opset is None:
            return None
        from planish.formats.onnx.emission import why_absent

        return why_absent(kind, self.opset)

    @property
    def title(self) -> str:
        return f"opset {self.opset}"

    def label(self, op: NnOp) -> str:
        if self.opset is None:
            return op.name
        from planish.formats.onnx.emission import node_type

        return node_type(op)


def _is_standard(op: NnOp) -> bool:
    if not isinstance(op, nn.Opaque):
        return not isinstance(op, nn.VendorOp) and not is_from_plugin(op)
    from planish.formats.onnx.proto.bindings import newest_opset, schema

    return schema(op.op_type, newest_opset(), op.domain) is not None
