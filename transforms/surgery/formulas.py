"""Dimensions whose name is a formula of other names, such as `past + seq`.

Inference takes such a name as one more symbol, since an exporter's formula can be wrong. It is
evaluated only when the user sets a name in it.
"""

import re
from collections.abc import Mapping

from planish.dialects import dims
from planish.dialects.dims import Dim, Expr
from planish.dialects.errors import InvalidOp

_HYPHENATED_WORDS = re.compile(r"\w+(-[A-Za-z_]\w*)+")  # `batch-size` is no difference


def variables(name: str) -> list[str]:
    """The other names in a formula; none in a plain name."""
    if not name or _HYPHENATED_WORDS.fullmatch(name):
        return []
    return sorted({dims.label(symbol) for symbol in dims.symbols(dims.parse(name))} - {name})


def evaluate(name: str, sizes: Mapping[Expr, Dim]) -> Dim | None:
    """The size of the dimension `name`, if `sizes` affects it. What is left open is a name again.

    Raises `ValueError` if the formula gives no valid size.
    """
    if (given := sizes.get(dims.named(name))) is not None:
        return given
    if not any(dims.named(variable) in sizes for variable in variables(name)):
        return None
    try:
        size = dims.substitute(dims.parse(name), sizes)
    except (ZeroDivisionError, InvalidOp):
        raise ValueError(f"the dimension '{name}' would be undefined") from None
    if isinstance(size, Expr):
        return dims.unknown() if dims.is_anonymous(size) else dims.named(dims.label(size))
    if not 0 <= size <= dims.LARGEST_SIZE:
        raise ValueError(f"the dimension '{name}' would be {size}")
    return size
