"""Holds a model to what an older ONNX Runtime can load, where that is the one installed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp

from planish.dialects import nn
from planish.dialects.dtypes import U8
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.execution.engine_names import is_installed
from planish.execution.onnxruntime_releases import CURRENT, Release, older_release
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.rewrite.legality import Constraint, Illegal, unsupported
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Target, open_target


@dataclass
class WithinRelease(Constraint):
    """An op that the current release runs must run on this older one too."""

    release: Release
    max_opset: int | None = None

    def check(self, op: NnOp, target: Target) -> Illegal | None:
        if isinstance(op, nn.Constant | nn.Yield) or target.opset is None:
            return None
        if reason := why_too_new(op, self.release):
            return unsupported(reason)
        from planish.transforms.targets.onnxruntime.kernels import why_no_kernel  # it loads ONNX

        reason = why_no_kernel(op, target.opset, self.release)
        return unsupported(reason) if reason and not why_no_kernel(op, target.opset) else None

    def warnings(self, module: ModuleOp, target: Target) -> Iterator[str]:
        if self.max_opset and (cause := self.release.why_unread(self.max_opset)):
            yield f"{option('max_opset', self.max_opset)} is not reached, since {cause}"


def why_too_new(op: NnOp, release: Release | None) -> str | None:
    """Says which form of an op came after `release`. No list of kernels tells those."""
    match op:
        case nn.MatMulNBits() if op.bits != 4:
            form, since = f"MatMulNBits in {op.bits} bits", (1, 23 if op.bits == 8 else 24)
        case nn.GatherBlockQuantized() if facts(op.table).dtype is U8:
            form = f"GatherBlockQuantized on {op.bits} bits in bytes"
            since = 1, 29 if op.bits == 2 else 23
        case nn.GroupQueryAttention() if op.key_scale:
            form, since = "GroupQueryAttention with a cache in 8 bits", CURRENT
        case nn.GroupQueryAttention() if op.positions or op.attention_bias:
            form, since = "GroupQueryAttention with positions or a bias", (1, 22)
        case nn.DFT() if op.inverse and op.onesided:
            form, since = "inverse DFT of half a spectrum", (1, 29)
        case _:
            return None
    return f"{release.title} has no {form}" if release and release.number < since else None


def release_to_fit(options: Options) -> Release | None:
    """Returns the installed release if it is older, and refuses what cannot load on it."""
    if (release := older_release()) is None:
        return None
    if cause := release.why_unsupported:
        raise PlanishError(cause)
    if options.opset is not None and (cause := release.why_unread(options.opset)):
        raise PlanishError(f"{option('opset', options.opset)} is too new: {cause}")
    return release


def running_here(options: Options) -> Options:
    """Returns the options for a result that must load on the installed release.

    One for another runtime that is installed is run only there.
    """
    engine = older_release() and open_target(ModuleOp([]), options).checking_engine
    is_run_elsewhere = engine and engine != "onnxruntime" and is_installed(engine)
    if is_run_elsewhere or release_to_fit(options) is None:
        return options
    return replace(options, runs_here=True, enable=(*options.enable, "nn-fit-target"))


def is_too_new(module: ModuleOp) -> bool:
    """Whether the installed release would refuse the model for its opset or its IR version."""
    from planish.formats.onnx.versions import declared_ir_version, standard_opset

    if (release := older_release()) is None:
        return False
    has_newer_ir = (declared_ir_version(module) or 0) > release.newest_ir_version
    return has_newer_ir or release.why_unread(standard_opset(module) or 0) is not None


def why_raised_too_far(options: Options, own_opset: int | None, opset: int | None) -> str | None:
    """Names the option by which a model that the installed release read is one that it does not."""
    name = "max_opset" if options.opset is None else "opset"
    if (asked := getattr(options, name)) is None or (release := older_release()) is None:
        return None
    if release.why_unread(own_opset or 0) or not (cause := release.why_unread(opset or 0)):
        return None
    return (
        f"{option(name, asked)} gives opset {opset}, but the installed {cause}; "
        f"for it, give {option(name, release.newest_opset)}"
    )
