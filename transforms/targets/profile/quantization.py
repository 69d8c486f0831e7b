"""Reads a profile's table `[quantization]`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from planish.support.errors import PlanishError
from planish.transforms.rewrite.quantized_forms import FastForm, QuantizedForms
from planish.transforms.targets.profile.keys import SWITCH, TEXT, checked_keys, one_of

_KEYS = {
    "products": TEXT,
    "convolutions": TEXT,
    "fast_blocks": SWITCH,
    "symmetric_activations": SWITCH,
    "per_channel_weights": SWITCH,
}
_FORMS = {"products": list(FastForm), "convolutions": [FastForm.STATIC, FastForm.WEIGHTS_ONLY]}


def extended_forms(base: QuantizedForms, given: Mapping[str, Any]) -> QuantizedForms:
    try:
        table = checked_keys(given, _KEYS, "the table")
        for key in table.keys() & _FORMS:
            names = [form.value for form in _FORMS[key]]
            table[key] = FastForm(one_of(table[key], names, f"{key} have no form"))
    except PlanishError as error:
        raise PlanishError(f"[quantization]: {error.message}") from None
    return replace(base, **table)
