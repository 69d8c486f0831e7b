"""A target that a TOML file describes. docs/targets.md gives the format."""

import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from onnx import defs
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.dialects import dtypes, model, nn
from planish.dialects.dtypes import DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, tensor_from_type
from planish.formats.models import read_text
from planish.formats.onnx.node import NoMapping
from planish.formats.onnx.spelling import qualified_type, spell
from planish.formats.onnx.versions import DEFAULT_OPSET, check_opset
from planish.support.errors import PlanishError, located, nearest
from planish.transforms.engine.target import Target

FORMAT = 1

_KEYS: dict[str, tuple[type, str]] = {
    "format": (int, "a whole number"),
    "opset": (int, "a whole number"),
    "ops": (list, 'a list of names, as in ["Add", "Mul"]'),
    "static_shapes": (bool, "true or false"),
    "dtypes": (list, 'a list of names, as in ["float32", "int64"]'),
    "max_rank": (int, "a whole number"),
}


@dataclass(frozen=True)
class Profile(Target):
    """None stands for no limit."""

    ops: frozenset[str] | None = None
    static_shapes: bool = False
    dtypes: frozenset[DType] | None = None
    max_rank: int | None = None

    def misfit(self, op: NnOp) -> str | None:
        if isinstance(op, nn.Yield):
            return None
        try:
            nodes = spell(op, self.opset or DEFAULT_OPSET).tree()
        except NoMapping as reason:
            return str(reason)
        needed = dict.fromkeys(map(qualified_type, nodes))
        if missing := [name for name in needed if self.ops is not None and name not in self.ops]:
            return f"the profile has no {' and no '.join(missing)}"
        data = [v for i, v in enumerate(op.inputs) if v and not _is_parameter(op, i, v)]
        data += (r for r in op.results if r.first_use or not r.index)
        return next(filter(None, (self._objection(_tensor(value)) for value in data)), None)

    def refusal(self, op: Operation) -> str | None:
        """Floats are judged once `--dtype` has had its turn, and after all the fusions."""
        floats = {dtypes.F16, dtypes.BF16, dtypes.F32, dtypes.F64}
        return Target.refusal(replace(self, dtypes=self.dtypes and self.dtypes | floats), op)

    def holds(self, dtype: DType) -> bool:
        return self.dtypes is None or dtype in self.dtypes

    def _objection(self, tensor: Tensor) -> str | None:
        if not self.holds(tensor.dtype):
            return f"the profile has no {tensor.dtype.name} tensors"
        if self.max_rank is not None and (tensor.shape is None or tensor.rank > self.max_rank):
            return f"the profile allows rank {self.max_rank} at most, not {tensor}"
        if self.static_shapes and tensor.static_shape is None:
            return f"the profile needs static shapes, not {tensor}"
        return None

    def check_interface(self, module: ModuleOp) -> None:
        lines = []
        for port in model.inputs(model.main_function(module)):
            if objection := self._objection(tensor := facts(port.value)):
                is_dynamic = self.static_shapes and tensor.static_shape is None
                hint = "; fix its shape with --input-shapes or --dim" if is_dynamic else ""
                lines.append(f"input '{port.name}': {objection}{hint}")
        if lines:
            raise PlanishError("\n  ".join([f"the model does not fit {self.name}:", *lines]))


def _is_parameter(op: NnOp, index: int, value: SSAValue) -> bool:
    """Constant axes, shapes and indices configure a device's op; it does not compute on them."""
    tensor = facts(value)
    return tensor.weights is not None and not op.slot(index).tied and not tensor.dtype.is_float


def _tensor(value: SSAValue) -> Tensor:
    is_claimed = isinstance(value.owner, nn.Opaque) and value.owner.unchecked
    return tensor_from_type(value.type) if is_claimed else facts(value)


def read_profile(path: Path, asked_opset: int | None, own_opset: int | None) -> Profile:
    with located(path):
        try:
            table = _checked(tomllib.loads(read_text(path)))
        except ValueError as error:  # also from a number with thousands of digits
            raise PlanishError(f"the profile is not valid TOML: {error}") from None
        except RecursionError:
            raise PlanishError("the profile is nested too deeply") from None
        opset = table.get("opset", asked_opset)
        if opset is not None:
            check_opset(opset)
        if asked_opset not in (None, opset):
            raise PlanishError(f"the profile has opset {opset}, but --opset says {asked_opset}")
        return Profile(
            path.name,
            opset or own_opset or DEFAULT_OPSET,
            _ops(table["ops"]) if "ops" in table else None,
            table.get("static_shapes", False),
            frozenset(map(dtypes.named, table["dtypes"])) if "dtypes" in table else None,
            table.get("max_rank"),
        )


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    table = {key.lower(): value for key, value in given.items()}
    if len(table) < len(given):
        raise PlanishError("a key is given twice, in different letter case")
    if type(version := table.get("format")) is int and version != FORMAT:
        raise PlanishError(f"the profile has format {version}; this Planish reads format {FORMAT}")
    for key, value in table.items():
        if key not in _KEYS:
            hint = nearest(key, _KEYS) or f"; the keys are {', '.join(_KEYS)}"
            raise PlanishError(f"a profile has no key '{key}'{hint}")
        kind, description = _KEYS[key]
        is_wrong = type(value) is not kind or (isinstance(value, int) and value < 0)
        if is_wrong or (kind is list and not all(isinstance(item, str) for item in value)):
            raise PlanishError(f"'{key}' must be {description}")
    if not table.keys() - {"format"}:
        raise PlanishError("the profile is empty; it needs at least 'opset' or 'ops'")
    return table


def _ops(names: list[str]) -> frozenset[str]:
    """A name with a domain, as in `com.microsoft.Gelu`, is taken on trust."""
    schemas = defs.get_all_schemas()
    known = {schema.name.lower(): schema.name for schema in schemas if not schema.domain}
    names = [name.strip() for name in names]
    if wrong := [name for name in names if "." not in name and name.lower() not in known]:
        lines = (f"ONNX has no op '{name}'{nearest(name, known.values())}" for name in wrong)
        raise PlanishError("\n  ".join(lines))
    return frozenset(known.get(name.lower(), name) for name in names)
