"""What `planish optimize` says of its work, as text or as JSON."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.api.optimize import Optimized
from planish.formats.footprint import Footprint, stored_bytes
from planish.support.option_names import option
from planish.support.options import filled
from planish.support.progress import progress
from planish.tools.cli import summary
from planish.tools.cli.remarks import Messages, PassProgress
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Listener
from planish.transforms.surgery.padding.suggestion import could_skip_padding, padding_hint
from planish.transforms.targets.onnx.newer_opset import NewerOpset


class OptimizeReport:
    """Prints the report: as text, each part as it comes; as JSON, all at the end."""

    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        self._messages = Messages(arguments.remarks)
        self._asked_for: dict[str, Any] = {}

    @contextmanager
    def watching(self, module: ModuleOp) -> Iterator[list[Listener]]:
        """Gives a run's listeners. Remarks and an explanation are printed even if the run fails."""
        arguments = self._arguments
        self._before = Footprint.of(module, stored_bytes(module, arguments.input))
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
                    print(explanation)

    def _add_remarks(self) -> None:
        remarks = self._messages.remarks()
        self._asked_for["remarks"] = [remark.as_data() for remark in remarks]
        if not self._arguments.json:
            for remark in remarks:
                print(remark, file=sys.stderr)

    def finish(self, result: Optimized) -> None:
        after, gain, is_padded = None, None, False
        if result.written_bytes is not None:
            after = Footprint.of(result.module, result.written_bytes)
            gain = self._newer_opset.gain(after.nodes)
            options = filled(Options, given := self._arguments.given)
            is_padded = "skip_padding" not in given and could_skip_padding(result.module, options)
        if self._arguments.json:
            if result.check is not None:
                from planish.checking.result import as_data

                self._asked_for["check"] = as_data(result.check)
            data = {
                "before": self._before.as_data(),
                "after": after and after.as_data(),
                "rules": dict(result.fired.most_common()),
                "max_opset_hint": gain and vars(gain),
                "skip_padding_hint": is_padded,
                "dtype_hint": result.suggested_dtype,
                "trial": result.trial and result.trial.as_data(),
                "warnings": self._messages.warnings,
            }
            print(json.dumps(data | self._asked_for, indent=2))
        elif after:
            if result.check:
                print(f"Checked: {result.check}")
            summary.print_changes(self._before, after, result.fired)
            if gain:
                print(f"Hint: {gain}.")
            if is_padded:
                print(f"Hint: {padding_hint()}.")
            if dtype := result.suggested_dtype:
                print(f"Hint: {option('dtype', dtype)} is usually much faster on this target.")
            if result.trial:
                print(result.trial)
