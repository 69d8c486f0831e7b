"""Attributes that an op does not have. One that was meant for it would change its result unseen."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from planish.dialects.errors import InvalidOp

if TYPE_CHECKING:
    from planish.dialects.op import NnOp

_MARKS = {"omitted", "stop_value_propagation"}

_ALIKE = [
    set(words.split())
    for words in (
        "axis axes dim dims dimension dimensions",
        "perm perms permutation order axes dims",
        "epsilon eps",
        "strides windowstrides",
        "pads pad padding paddings",
        "kernelshape kernel kernelsize windowdimensions",
        "group groups numgroups featuregroupcount",
        "negativeslope slope alpha",
        "low min minval minvalue lower",
        "high max maxval maxvalue upper",
        "shape newshape size sizes",
        "sizes split splits",
        "starts start begin offsets startindices",
        "ends end stop limit limitindices",
        "steps step strides stride",
        "to dtype type",
        "repeats multiples reps",
        "fill value constantvalue padvalue",
        "index indices",
        "transa transposea",
        "transb transposeb",
        "k diagonal",
        "rhs exponent power",
    )
]
"""What ONNX, PyTorch, NumPy and other dialects call one thing, without underscores.
A name that is near a field's own needs no entry."""


def stray_attributes(op: NnOp) -> Iterator[str]:
    """Yields the op's unknown attributes. Those with a dialect's prefix are left to ride along."""
    own = op.attributes.keys() - op.fields.keys() - _MARKS
    return (name for name in sorted(own) if "." not in name)


def check_spelling(op: NnOp) -> None:
    for name in stray_attributes(op):
        operands = [slot.name for slot in op.slots[1 if op.operands else 0 :]]
        if (meant := _meant(name, op.fields, operands)) in op.fields:
            raise InvalidOp(f"has no attribute '{name}'; did you mean '{meant}'?")
        if meant is not None:
            place = next(slot.index for slot in op.slots if slot.name == meant) + 1
            advice = f"give '{meant}' as operand {place}, for example from an nn.constant"
            raise InvalidOp(f"has no attribute '{name}'; {advice}")


def _meant(name: str, fields: Collection[str], operands: Collection[str]) -> str | None:
    from difflib import get_close_matches

    known = {_plain(each): each for each in (*operands, *fields)}
    alike = (word for words in _ALIKE if _plain(name) in words for word in sorted(words))
    found = [known[word] for word in (_plain(name), *alike) if word in known]
    return next(iter(found + get_close_matches(name.lower(), fields, 1, cutoff=0.8)), None)


def _plain(name: str) -> str:
    return name.lower().replace("_", "")
