"""The constraints, passes and legalization patterns that all targets which write ONNX share."""

import sys
from collections.abc import Callable
from functools import partial
from operator import attrgetter

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from planish.dialects import dims, model
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.execution.onnxruntime_releases import TABLED
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.rewrite.legality import Constraint
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.target import Target
from planish.transforms.targets.onnx.constraints import (
    InOpset,
    OpsetRange,
    StandardOps,
    onnx_label,
)
from planish.transforms.targets.onnx.explicit_attributes import SpellOutAttributes
from planish.transforms.targets.onnx.passed_through import ConvertVersion, ExpandDefinition
from planish.transforms.targets.onnxruntime.constraints import (
    KeepsRunning,
    ReadableAttention,
    is_lost,
)
from planish.transforms.targets.onnxruntime.decompositions import VENDOR_DECOMPOSITIONS, best_opset
from planish.transforms.targets.onnxruntime.installed import (
    WithinRelease,
    release_to_fit,
    why_raised_too_far,
    why_too_new,
)

ONNX_PASSES = ("nn-choose-opset", "nn-avoid-runtime-faults", "nn-set-opset")
ONNX_DECOMPOSITIONS: tuple[type[Rule], ...] = (
    ConvertVersion,
    ExpandDefinition,
    SpellOutAttributes,
    *VENDOR_DECOMPOSITIONS,
)


def format_constraints(options: Options) -> tuple[Constraint, ...]:
    in_opset = InOpset(options.onnx_output)
    return (StandardOps(), in_opset) if options.standard_ops else (in_opset,)


def onnx_target(
    module: ModuleOp,
    options: Options,
    own_opset: int | None,
    *own_constraints: Constraint,
    highest_opset: int | None = sys.maxsize,
    is_for_onnxruntime: bool = True,
    has_vendor_op: Callable[[NnOp], bool] = lambda op: True,
    runs_here: bool = False,
) -> Target:
    """Returns a target with the shared constraints around its own.

    With `runs_here`, or that option, the result must load on the installed ONNX Runtime.
    """
    if options.opset is not None:
        _check_chosen_opset(options.opset, options.max_opset)
    opset = own_opset if options.opset is None else options.opset
    release = release_to_fit(options) if runs_here or options.runs_here else None
    if release:
        own_constraints += (WithinRelease(release, options.max_opset),)
        opset = opset and min(opset, release.newest_opset)
        highest_opset = highest_opset and min(highest_opset, release.newest_opset)

    def must_go(op: NnOp) -> bool:
        return options.standard_ops or not has_vendor_op(op) or bool(why_too_new(op, release))

    def stops_working(op: NnOp, old: int, new: int) -> bool:
        is_illegal = any(each.loses(op, old, new) for each in own_constraints)
        return is_illegal or is_lost(op, old, new, release or TABLED)

    opsets = OpsetRange(
        declared=model.opsets(module).get(model.STANDARD_DOMAIN),
        highest=highest_opset if options.opset is None else None,
        max_opset=options.max_opset,
        needed_by=lambda op: best_opset(op) if must_go(op) else 0,
        is_lost=stops_working,
        newest_ir_version=release.newest_ir_version if release else None,
        why_unread=partial(why_raised_too_far, options, own_opset) if is_for_onnxruntime else None,
    )
    nonzero = frozenset() if options.max_opset is None else _input_sizes(module)
    constraints = [*format_constraints(options), opsets, *own_constraints]
    constraints.append(ReadableAttention(nonzero))
    if is_for_onnxruntime:
        constraints.append(KeepsRunning(nonzero, options.opset))
    label = attrgetter("name") if opset is None else onnx_label
    return Target(tuple(constraints), opset=opset, own_opset=own_opset, label=label)


def _check_chosen_opset(opset: int, max_opset: int | None) -> None:
    from planish.formats.onnx.versions import check_opset  # text-only runs never load ONNX

    check_opset(opset)
    if max_opset is not None and max_opset < opset:
        raise PlanishError(f"{option('opset', opset)} is above {option('max_opset', max_opset)}")


def _input_sizes(module: ModuleOp) -> frozenset[dims.Expr]:
    inputs = (v for f in module.ops if isinstance(f, FuncOp) and f.body.blocks for v in f.args)
    sizes = (size for value in inputs for size in facts(value).shape or ())
    return frozenset().union(*map(dims.symbols, sizes))
