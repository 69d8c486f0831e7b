"""What `planish optimize` says of its work, as text or as JSON."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.api.optimize import Optimized
from planish.formats.footprint import Footprint, stored_bytes
from planish.support.errors import printable
from planish.support.option_names import option
from planish.support.options import filled
from planish.support.progress import progress
from planish.tools.cli import summary
from planish.tools.cli.model_report import ModelReport
from planish.tools.cli.remarks import Messages, PassProgress
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Listener
from planish.transforms.surgery.padding.suggestion import could_skip_padding, padding_hint
from planish.transforms.targets.onnx.newer_opset import NewerOpset


class OptimizeReport:
    """Prints remarks and explanations as they come, unless all goes into JSON at the end."""

    def __init__(self, arguments: Namespace, model: Path) -> None:
        self._arguments, self._model = arguments, model
        self._part = None if model == arguments.input else str(model)
        self._messages = Messages(arguments.remarks, self._part)
        self._asked_for: dict[str, Any] = {}

    @contextmanager
    def watching(self, module: ModuleOp) -> Iterator[list[Listener]]:
        """Gives a run's listeners. Remarks and an explanation are printed even if the run fails."""
        arguments = self._arguments
        self._before = Footprint.of(module, stored_bytes(module, self._model))
        self._newer_opset = NewerOpset(module)
        listeners: list[Listener] = [self._messages]
        explanation = None
        if arguments.explain is not None:
            from planish.checking.blame.explain import Explanation

            listeners.append(explanation := Explanation(arguments.explain, module))
        if arguments.given.keys().isdisjoint({"opset", "max_opset"}):
            listeners.append(self._newer_opset)
        try:
            with progress("Optimizing") as begin:
                yield [PassProgress(begin), *listeners]
        finally:
            if arguments.remarks:
                self._add_remarks()
            if explanation is not None:
                self._asked_for["explanation"] = explanation.events
                if not arguments.json:
                    print(f"{printable(self._part)}:\n{explanation}" if self._part else explanation)

    def _add_remarks(self) -> None:
        remarks = self._messages.remarks()
        self._asked_for["remarks"] = [remark.as_data() for remark in remarks]
        if not self._arguments.json:
            for remark in remarks:
                print(remark.diagnostic(self._part), file=sys.stderr)

    def finish(self, result: Optimized) -> ModelReport:
        after, gain, is_padded = None, None, False
        if result.written_bytes is not None:
            after = Footprint.of(result.module, result.written_bytes)
            gain = self._newer_opset.gain(after.nodes)
            options = filled(Options, given := self._arguments.given)
            is_padded = "skip_padding" not in given and could_skip_padding(result.module, options)
        if result.check is not None:
            from planish.checking.result import as_data

            self._asked_for["check"] = as_data(result.check)
        if result.verified:
            self._asked_for["verified_rewrites"] = result.verified.as_data()
        data = {
            "before": self._before.as_data(),
            "after": after and after.as_data(),
            "rules": dict(result.fired.most_common()),
            "max_opset_hint": gain and vars(gain),
            "skip_padding_hint": is_padded,
            "dtype_hint": result.suggested_dtype,
            "trial": result.trial and result.trial.as_data(),
            "warnings": self._messages.warnings,
        } | self._asked_for
        if after is None:
            return ModelReport(data, lambda: None)
        lines = [f"Hint: {padding_hint()}."] if is_padded else []
        if dtype := result.suggested_dtype:
            lines.append(f"Hint: {option('dtype', dtype)} is usually much faster on this target.")
        lines += (str(each) for each in (result.trial, result.verified) if each)
        before, check, fired = self._before, result.check, result.fired

        def show() -> None:
            if check:
                print(f"Checked: {check}")
            summary.print_changes(before, after, fired)
            for line in [f"Hint: {gain}.", *lines] if gain else lines:
                print(line)

        cells = summary.size_cells(before, after) | ({"Checked": check.verdict} if check else {})
        caveats = [f"Checked: {check}"] if check and check.sensitivity is not None else []
        hints = [f"Hint: {gain.brief}."] if gain else []
        return ModelReport(data, show, cells, [*caveats, *hints, *lines])
