"""Planish: a neural-network graph optimizer.

The names in `__all__`, and those of `planish.extend`, are public. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from planish.support.errors import PlanishError

if TYPE_CHECKING:
    from planish.api.check import CheckResult, check
    from planish.api.optimize import optimize
    from planish.api.quantize import quantize
    from planish.api.to_module import to_module

__all__ = ["CheckResult", "PlanishError", "check", "optimize", "quantize", "to_module"]

# Loaded on first use, so that the commands import only what they run.
_HOMES = {
    "CheckResult": "planish.api.check",
    "check": "planish.api.check",
    "optimize": "planish.api.optimize",
    "quantize": "planish.api.quantize",
    "to_module": "planish.api.to_module",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'planish' has no attribute '{name}'")
        return getattr(import_module(_HOMES[name]), name)
