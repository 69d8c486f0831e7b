"""Gives each model of a folder its share of `--data`."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.api.folders.parts import ModelPart
from planish.checking.inputs.sources import Sources, is_past
from planish.dialects import model
from planish.support.errors import PlanishError
from planish.transforms.surgery.editing.interface import Record


class SharedArrays:
    """Each file of arrays goes to the models whose inputs it names."""

    def __init__(self, words: Sequence[str], *, needs_all_inputs: bool) -> None:
        self._words, self._needs_all_inputs = words, needs_all_inputs
        self._taken = dict[str, list[Any]]()
        self._refusals = dict[str, PlanishError]()

    def offer(self, part: ModelPart, module: ModuleOp, record: Record) -> None:
        """`module` is the part after any surgery."""
        ports = model.inputs(model.main_function(module))
        new_names = {old: new for new, old in record.old_names.items()}
        sources = Sources(ports, sorted(part.inputs), new_names)
        missing = [port.name for port in ports if port.default is None and not is_past(port)]
        taken = []
        for word in self._words:
            try:
                arrays = next(sources.sets([word])).arrays
            except PlanishError as error:
                self._refusals.setdefault(word, error)
                continue
            taken += [word] * bool(arrays)
            missing = [name for name in missing if name not in arrays]
        if missing and self._needs_all_inputs:
            lack = PlanishError(f"{part.name} also needs the input '{missing[0]}'")
            self._refusals |= dict.fromkeys(taken, lack)
        elif taken:
            self._taken[part.name] = taken

    def require_all_taken(self) -> None:
        for word in self._words:
            if not any(word in taken for taken in self._taken.values()):
                why = self._refusals.get(word)
                cause = f"; for one, {why.message}" if why else ""
                raise PlanishError(f"no model of the folder takes this data{cause}", word)

    def of(self, part: ModelPart) -> list[Any] | None:
        return self._taken.get(part.name)
