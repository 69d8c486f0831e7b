"""Reads a profile's table `[quantization]`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from planish.support.errors import PlanishError
from planish.transforms.rewrite.quantized_forms import FastForm, KernelCosts, QuantizedForms
from planish.transforms.targets.profile.keys import SWITCH, TEXT, ProfileKey, checked_keys, one_of

_KEYS = {
    "products": TEXT,
    "convolutions": TEXT,
    "fast_blocks": SWITCH,
    "float_results": SWITCH,
    "symmetric_activations": SWITCH,
    "per_channel_weights": SWITCH,
    "costs": ProfileKey(dict, "a table, as in [quantization.costs]"),
}
_FORMS = {"products": list(FastForm), "convolutions": [FastForm.STATIC, FastForm.WEIGHTS_ONLY]}


def extended_forms(base: QuantizedForms, given: Mapping[str, Any]) -> QuantizedForms:
    try:
        table = checked_keys(given, _KEYS, "the table")
        for key in table.keys() & _FORMS:
            names = [form.value for form in _FORMS[key]]
            table[key] = FastForm(one_of(table[key], names, f"{key} have no form"))
        if "costs" in table:
            table["costs"] = _extended_costs(base.costs, table["costs"])
    except PlanishError as error:
        raise PlanishError(f"[quantization]: {error.message}") from None
    return replace(base, **table)


def _extended_costs(base: KernelCosts, given: Mapping[str, Any]) -> KernelCosts:
    numbers = {key: float(x) if type(x) is int else x for key, x in given.items()}
    keys = dict.fromkeys(vars(base), ProfileKey(float, "a number"))
    table = checked_keys(numbers, keys, "the table of costs")
    for key in (key for key, value in table.items() if not 0 <= value < math.inf):
        raise PlanishError(f"'{key}' must be a finite number, and not below 0")
    return replace(base, **table)
