"""Gives each model of a folder its share of `--data`."""

from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from planish.api.folders.parts import ModelPart
from planish.checking.inputs.sources import Sources, is_past
from planish.dialects import model
from planish.support.errors import PlanishError
from planish.support.options import Given
from planish.transforms.surgery.editing.interface import Record


class SharedArrays:
    """Each file of arrays goes to the models whose inputs it names."""

    def __init__(self, given: Given, *, needs_all_inputs: bool) -> None:
        self._given, self._words = given, given["data"]
        self._needs_all_inputs = needs_all_inputs
        self._taken = dict[Path, list[str]]()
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
            self._taken[part.path] = taken

    def require_all_taken(self) -> None:
        for word in self._words:
            if not any(word in taken for taken in self._taken.values()):
                why = self._refusals.get(word)
                cause = f"; for one, {why.message}" if why else ""
                raise PlanishError(f"no model of the folder takes this data{cause}", word)

    def given_for(self, model: Path) -> Given:
        """The options, with the model's own data if there is any."""
        others = {key: value for key, value in self._given.items() if key != "data"}
        return others | {"data": self._taken[model]} if model in self._taken else others
