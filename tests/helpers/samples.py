"""Seeded arguments for a function: ordinary numbers, and the ones that break careless rules."""

from itertools import cycle

import ml_dtypes
import numpy as np
from xdsl.dialects.func import ReturnOp

from planish.dialects import dims, nn
from planish.dialects.inference import facts, walk

SIZES = ((3,), (1,), (0,), (2, 3, 5, 4), (4, 1), (1, 2), (8,))
"""For the dynamic dimensions, in the order in which they appear."""

RANKS = (2, 1, 0, 3, 4, 2, 4)
INTEGER_RANGES = ((1, 3), (0, 1), (-3, 3), (-9, 9))


def samples(function, given, *, special):
    """Lists of arguments. With `special`, also NaN, infinities, both zeros and subnormals."""
    random = np.random.default_rng(0)
    is_static = all(facts(argument).static_shape is not None for argument in function.args)
    # An extreme integer that served as a size would fill the memory.
    plain = (isinstance(op, ReturnOp | nn.Constant) or op.elementwise for op in walk(function))
    kinds = "fiu" if all(plain) else "f"
    rounds = 1 if not function.args else len(INTEGER_RANGES) if is_static else len(SIZES)
    for index in range(rounds):
        shapes = _shapes(function, SIZES[index], RANKS[index])
        for share in (0, 0.3, 1) if special else (0,):
            arguments = []
            for argument, shape in zip(function.args, shapes, strict=True):
                dtype = facts(argument).dtype
                array = _ordinary(random, dtype, shape, index)
                if dtype.kind in kinds:
                    odd = np.resize(random.permutation(_special(dtype)), shape)
                    array = np.where(random.random(shape) < share, odd, array)
                arguments.append(np.asarray(given.get(argument.name_hint, array), dtype.numpy))
            yield arguments


def _shapes(function, sizes, rank):
    chosen, supply, shapes = {}, cycle(sizes), []
    for argument in function.args:
        shape = facts(argument).shape
        if shape is None:
            shape = [next(supply) for _ in range(rank)]
        for symbol in (s for dim in shape for s in sorted(dims.symbols(dim), key=dims.label)):
            if symbol not in chosen:
                chosen[symbol] = next(supply)
        shapes.append(tuple(max(dims.substitute(dim, chosen), 0) for dim in shape))
    return shapes


def _ordinary(random, dtype, shape, index):
    if dtype.is_float:
        magnitudes = random.uniform(0.1, 3, shape)
        signs = random.choice((-1, 1), shape) if index != 1 else 1
        return np.asarray(magnitudes * signs).astype(dtype.numpy)
    low, high = INTEGER_RANGES[index % len(INTEGER_RANGES)] if dtype.is_integer else (0, 1)
    low = low if dtype.kind == "i" else max(low, 0)
    return np.asarray(random.integers(low, high, shape, endpoint=True)).astype(dtype.numpy)


def _special(dtype):
    if dtype.is_integer:
        limits = ml_dtypes.iinfo(dtype.numpy)
        return np.array([limits.min, limits.max, limits.max - 1, 0, 1], dtype.numpy)
    limits = ml_dtypes.finfo(dtype.numpy)
    tiny, small, large = map(float, (limits.smallest_subnormal, limits.tiny, limits.max))
    magnitudes = np.array([0.0, np.inf, tiny, 3 * tiny, small, large, 1.0])
    return np.array([np.nan, *magnitudes, *-magnitudes]).astype(dtype.numpy)
