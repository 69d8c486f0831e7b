"""The search for the schemes that meet the floor, and any budget of bytes or of error."""

from dataclasses import dataclass

from planish.quantization.candidates import Candidates
from planish.quantization.estimates import Estimates
from planish.quantization.floor import FloorSearch, without_gross_error
from planish.quantization.mixed_precision import UpgradePath, expected_size
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment
from planish.quantization.speed import CostModel
from planish.quantization.trials import is_tried_without_data


@dataclass
class Search:
    candidates: Candidates
    costs: CostModel | None
    """None if the user has asked for 8-bit activations."""
    estimates: Estimates | None = None
    """Set if a budget had the layers ranked."""

    def best_assignment(self, fastest: Assignment) -> Assignment:
        """The schemes that meet the budget, or else those that come nearest."""
        selection = self.candidates.calibration.selection
        most_bytes, most_error = selection.options.max_size, selection.options.max_error
        if most_bytes is None:
            usual = self._within_floor(fastest)
            return usual if most_error is None else self._smallest(usual, most_error)
        # The usual schemes are also the fastest, so only an error budget asks for more.
        usual = fastest
        if expected_size(selection.module, fastest) <= 1.1 * most_bytes:
            usual = self._within_floor(fastest)
            fits = self.candidates.size(usual) <= most_bytes
            if fits and (most_error is None or self._error(usual) <= most_error):
                return usual
        elif most_error is not None:
            usual = self._within_floor(fastest)
        is_wide = any(scheme.bits > 8 for scheme in usual.values())
        path = self._upgrades(usual, may_widen=is_wide or most_error is not None)
        least = expected_size(selection.module, path.lowest)
        return path.within_size(most_bytes, least, self.candidates.size)

    def _within_floor(self, fastest: Assignment) -> Assignment:
        if self.costs is None:
            return fastest
        if (calibration := self.candidates.calibration).observer is None:
            module = calibration.selection.module
            is_tried = is_tried_without_data(self.candidates.qualities, module)
            return without_gross_error(self.candidates, fastest) if is_tried else fastest
        return FloorSearch(self.candidates, self.costs).best_assignment(fastest)

    def _smallest(self, usual: Assignment, most_error: float) -> Assignment:
        found = self._upgrades(usual, may_widen=True).within_error(most_error, self._error)
        met = [each for each in (usual, found) if self._error(each) <= most_error]
        return min(met, key=self.candidates.size) if met else min(found, usual, key=self._error)

    def _upgrades(self, usual: Assignment, *, may_widen: bool) -> UpgradePath:
        calibration = self.candidates.calibration
        choices = calibration.selection.choices
        schemes = {
            layer: each.around(usual[layer]) + ([each.wide, Scheme.FLOAT] if may_widen else [])
            for layer, each in choices.items()
        }
        smallest = {layer: each[0] for layer, each in schemes.items()}
        self.estimates = found = Estimates(calibration, smallest, self.candidates.qualities)
        return UpgradePath({x: {s: found.loss(x, s) for s in schemes[x]} for x in schemes})

    def _error(self, assignment: Assignment) -> float:
        errors = self.candidates.errors(assignment, self.candidates.trials)
        return max(quality.error for quality in errors.values())
