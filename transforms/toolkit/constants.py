"""Helpers for rules that read constants and make new ones."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import DType
from planish.dialects.inference import facts
from planish.dialects.weights import Derived, Stacked, derive
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.rule import Declined


def is_plus_zero(value: SSAValue) -> bool:
    """Whether `value` is a constant whose numbers are all 0, and none -0."""
    if not is_constant(value) or facts(value).dtype.kind not in "biuf":
        return False
    return not (array(value).any() or np.signbit(array(value)).any())


def derived(
    function: Callable[..., Any],
    *sources: SSAValue,
    shape: Iterable[int],
    dtype: DType | None = None,
) -> SSAValue:
    """Builds a constant that is `function` of other constants, by default in the first's type.

    A large one is computed only when it is written, so it takes no memory until then.
    """
    data = [weights(source) for source in sources]
    return nn.constant(derive(dtype or data[0].dtype, tuple(shape), function, *data))


def growth(options: Options, added: int, replaced: Iterable[Operation]) -> Declined | None:
    """Declines if `added` bytes outweigh the constants that only the `replaced` ops use."""
    if added <= options.size_threshold:
        return None
    ops = set(replaced)
    constants = {value for op in ops for value in op.operands if is_constant(value)}
    freed = (c for c in constants if all(use.operation in ops for use in c.uses))
    extra = added - sum(weights(value).stored_bytes for value in freed)
    if extra <= options.size_threshold:
        return None
    return Declined(f"the file would grow by {extra} bytes")


def concatenated(constants: Sequence[SSAValue], axis: int) -> SSAValue:
    shape = list(weights(constants[0]).shape)
    shape[axis] = sum(weights(value).shape[axis] for value in constants)
    parts = [weights(value) for value in constants]
    whole = derive(parts[0].dtype, tuple(shape), lambda *data: np.concatenate(data, axis), *parts)
    if isinstance(whole, Derived) and axis == 0 and whole.dtype.bits >= 8:
        whole = Stacked(whole.dtype, whole.shape, whole.function, whole.sources)
    return nn.constant(whole)
