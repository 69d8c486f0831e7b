"""Which nodes a provider of ONNX Runtime runs. A text file lists the kernels of each.

An older release is asked for its own. To write a file anew, run this module with `cpu` or `cuda`.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from planish.dialects.dtypes import BOOL, F16, F32, I32, I64, UNKNOWN, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.execution.onnxruntime_releases import TABLED, Release
from planish.formats.onnx.emission import argument_dtype, emit_node, qualified_type
from planish.formats.onnx.proto.bindings import newest_opset, schema
from planish.formats.onnx.proto.node import NoMapping
from planish.formats.onnx.proto.schemas import element_name
from planish.support.errors import PlanishError


class Provider(NamedTuple):
    table: Path
    """A line has an op, the versions of it that a kernel serves, and the kernel's element types.

    Those of a vendor's op go by the positions of its inputs, since ONNX has no schema for it.
    """
    lister: str
    """The session class that lists the kernels of the installed runtime."""
    device: str | None = None
    """Its title, if it is not the last resort. A node without a kernel then leaves it."""


CPU = Provider(Path(__file__).with_name("kernels.txt"), "KernelList")
CUDA = Provider(Path(__file__).with_name("cuda_kernels.txt"), "CudaKernelList", "the CUDA provider")

NEWEST_OPSET = TABLED.newest_opset
"""The newest opset that ONNX Runtime loads."""

BROKEN_DEFINITIONS = {"Swish": 25, "Bernoulli": 22}
"""An op without a kernel runs as the ops that ONNX defines it by, but not from these opsets on."""

_COMMON_TYPES = {BOOL, F16, F32, I32, I64}
"""The ops in ONNX's definition of an op seldom have kernels for other types than these."""


def why_no_kernel(
    op: NnOp, opset: int, release: Release = TABLED, provider: Provider = CPU
) -> str | None:
    """Says why the provider cannot run `op`. It says nothing where the opset lacks `op`."""
    if opset > release.newest_opset:
        return f"{release.title} loads opsets up to {release.newest_opset}"
    try:
        root = emit_node(op, opset)
    except NoMapping:
        return None
    for node in (node for node in root.tree() if provider.device or not node.domain):
        results = tuple(facts(result).dtype for result in op.results if node is root)
        inputs = tuple(map(argument_dtype, node.inputs))
        if reason := _why_not_run(release, provider, qualified_type(node), opset, inputs, results):
            return reason
    return None


@cache
def _why_not_run(
    release: Release,
    provider: Provider,
    op_type: str,
    opset: int,
    inputs: tuple[DType | None, ...],
    results: tuple[DType, ...],
) -> str | None:
    title, lines = provider.device or release.title, _lines(release, provider).get(op_type, ())
    if (definition := schema(op_type, opset)) is None:
        # The profile says which of a vendor's ops there are, and the table in which types.
        types = {str(i): dtype for i, dtype in enumerate(inputs) if dtype and dtype is not UNKNOWN}
        kernels = list(_kernels(lines))
        is_taken = not kernels or any(_takes(kernel, types) for kernel in kernels)
        return None if is_taken else f"{title} has no {op_type} for {_lacking(kernels, types)}"
    pairs = zip(
        [*definition.inputs[: len(inputs)], *definition.outputs],
        [*inputs[: len(definition.inputs)], *results],
        strict=False,
    )
    given = {formal.type_str: dtype for formal, dtype in pairs if dtype not in (None, UNKNOWN)}
    types = {name: dtype for name, dtype in given.items() if dtype}
    widened = {name: F32 if dtype is F16 else dtype for name, dtype in types.items()}
    kernels = list(_kernels(lines, definition.since_version))
    # The runtime casts to 32 bits, or expands a definition, only for what no provider takes.
    options = (types,) if provider.device else (types, widened)
    if any(_takes(kernel, option) for kernel in kernels for option in options):
        return None
    has_body = definition.has_function or definition.has_context_dependent_function
    has_body = (
        has_body and not provider.device and opset < BROKEN_DEFINITIONS.get(op_type, opset + 1)
    )
    if has_body and _COMMON_TYPES.issuperset(types.values()):
        return None
    if not kernels and not has_body:
        return f"{title} has no {op_type} at opset {opset}"
    return f"{title} has no {op_type} for {_lacking(kernels, types)} at opset {opset}"


def _lacking(kernels: Sequence[dict[str, list[str]]], types: dict[str, DType]) -> str:
    lacking = (t for n, t in types.items() if not any(_takes(k, {n: t}) for k in kernels))
    return " and ".join(dict.fromkeys(dtype.name for dtype in list(lacking) or types.values()))


def _takes(kernel: dict[str, list[str]], types: dict[str, DType]) -> bool:
    return all(element_name(t.onnx) in kernel[name] for name, t in types.items() if name in kernel)


def _kernels(lines: Sequence[str], version: int | None = None) -> Iterator[dict[str, list[str]]]:
    for versions, *constraints in map(str.split, lines):
        if version is None or str(version) in versions.split(","):
            pairs = (constraint.split("=") for constraint in constraints)
            yield {name: types.split(",") for name, types in pairs}


@cache
def _lines(release: Release, provider: Provider) -> dict[str, list[str]]:
    by_op = defaultdict(list)
    table = (
        provider.table.read_text(encoding="utf-8")
        if release == TABLED
        else render_installed(provider)
    )
    for line in table.splitlines():
        op_type, _, rest = line.partition(" ")
        by_op[op_type].append(rest)
    return by_op


def _installed_kernels(
    provider: Provider,
) -> Sequence[tuple[str, tuple[int, int], dict[str, list[str]], list[str]]]:
    from planish.execution.child_process import ChildSession, workspace
    from planish.execution.session_setup import FOR_CHECKING

    lister = f"planish.execution.onnxruntime_kernels:{provider.lister}"
    with workspace():
        try:
            return ChildSession(lister, Path(), FOR_CHECKING).run((), {})
        except PlanishError as error:
            raise PlanishError(f"ONNX Runtime does not list its kernels: {error.message}") from None


def render_installed(provider: Provider = CPU) -> str:
    """Returns the text of the provider's table for the installed runtime."""
    # Kernels that differ only in their first type share a line.
    merged: dict[tuple[str, int, tuple[str, ...]], set[str]] = defaultdict(set)
    for op_type, (first, last), allowed, inputs in _installed_kernels(provider):
        is_vendors = bool(inputs) and schema(op_type, newest_opset()) is None
        if is_vendors:
            allowed = {str(inputs.index(n)): types for n, types in allowed.items() if n in inputs}
        constraints = {
            name: sorted(t[len("tensor(") : -1] for t in types if t.startswith("tensor("))
            for name, types in sorted(allowed.items())
        }
        (name, types), *others = [item for item in constraints.items() if item[1]] or [("", [])]
        key = name, *(f"{name}={','.join(types)}" for name, types in others)
        for version in range(first, (last if last <= NEWEST_OPSET else first) + 1):
            found = schema(op_type, version)
            if is_vendors or (found and found.since_version == version):
                merged[op_type, version, key].update(types)
    versions = defaultdict(list)
    for (op_type, version, (name, *rest)), elements in sorted(merged.items()):
        own = [f"{name}={','.join(sorted(elements))}"] if name else []
        versions[op_type, *own, *rest].append(str(version))
    return "".join(" ".join([op, ",".join(v), *rest]) + "\n" for (op, *rest), v in versions.items())


if __name__ == "__main__":
    chosen = {"cpu": CPU, "cuda": CUDA}[sys.argv[1]]
    chosen.table.write_text(render_installed(chosen), encoding="utf-8", newline="\n")
