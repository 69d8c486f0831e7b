"""Cuts the ops around one rewrite out of a model, as a small case for `planish-opt`."""

import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from planish.checking.compare.comparison import Comparison
from planish.checking.options import CheckOptions
from planish.checking.result import CheckResult
from planish.checking.tolerance import Tolerance
from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.op import NnOp
from planish.execution.loaded_model import LoadedModel
from planish.execution.subgraph import cone_of, duplicate, extract_subgraph, reads, with_shape_ops
from planish.formats import models
from planish.formats.text.header import mark_as_model
from planish.support.errors import PlanishError
from planish.transforms.rewrite.edit import Edit
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Listener, Run

_DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16, 32)
_MOST_USER_STEPS = 4


class Reproducer(Listener):
    """Listens to a run, and copies ever larger subgraphs around the rewrite with this number."""

    def __init__(self, number: int) -> None:
        self._remaining = number
        self._cases: list[ModuleOp] = []

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        if self._remaining > 0 and isinstance(pass_, Pass):
            self._pass = pass_

    def before_rewrite(self, rule: Rule, edit: Edit) -> None:
        self._remaining -= 1
        if self._remaining == 0:
            self._rule, self._cases = rule.name, list(_subgraphs(edit))
            for case in self._cases:
                _raise_opset(case, rule.run.target.opset)

    def save(self, path: Path | None, tolerance: Tolerance, fault: CheckResult) -> list[str]:
        """Saves the smallest case that shows `fault`, and says what was saved."""
        as_command = CheckOptions.after_one_pass(exact=self._pass.options.exact)
        as_check = replace(as_command, tolerance=tolerance)
        fallback = None
        for case in self._cases:
            module, run = duplicate(case), Run()
            try:
                self._pass.run_alone(module, run)
            except PlanishError:
                continue
            if run.fired[self._rule]:
                before, after = LoadedModel(case), LoadedModel(module)
                result = Comparison(before, as_command).against(after, traces=False)
                if result.verdict == "different" and not tolerance.is_default:
                    result = Comparison(before, as_check).against(after, traces=False)
                # Inputs that the whole model never gives to these ops can fail in other ways.
                if result.verdict == "different" and (result.output or not fault.output):
                    return self._write(case, path, "a small case that reproduces it")
                fallback = fallback or (case if result else None)
        if fallback is None:
            return ["no small case was saved: the rule fires on no subgraph that runs on its own"]
        what = "a small case of the rewrite, though no generated input shows the fault in it"
        return self._write(fallback, path, what)

    def _write(self, case: ModuleOp, path: Path | None, what: str) -> list[str]:
        path = path or Path(tempfile.mkdtemp(prefix="planish-"), f"{self._rule}.mlir")
        try:
            models.save(mark_as_model(case) if _has_weights(case) else case, path)
        except PlanishError as error:
            return [f"no small case was saved: {error}"]
        options = self._pass.options
        enabled = tuple(name for name in options.enable if name == self._rule)
        spec = self._pass.with_options(replace(options, enable=enabled)).spec()
        command = ["planish-opt", str(path), "-p", str(spec), "--check-each"]
        return [f"{what}: {path}", f"run it with: {shlex.join(command)}"]


def _raise_opset(case: ModuleOp, opset: int | None) -> None:
    """Declares the target's opset: while passes run, a model may already hold ops of that one."""
    declared = model.opsets(case)
    if opset is not None and declared.get(model.STANDARD_DOMAIN, opset) < opset:
        model.set_opsets(case, declared | {model.STANDARD_DOMAIN: opset})


def _has_weights(case: ModuleOp) -> bool:
    """Whether the case has large constants, which go to a file of their own."""
    return any(isinstance(op, nn.Constant) and not op.value.is_small for op in walk(case))


def _subgraphs(edit: Edit) -> Iterator[ModuleOp]:
    """Yields cases with large constants as inputs, which are smaller, and then with them."""
    top = edit.root.get_toplevel_object()
    order = [op for op in walk(top) if _is_copyable(op)] if isinstance(top, Operation) else []
    touched = {edit.root, *(v.owner for pair in edit.replacements.items() for v in pair)}
    starts = {op for op in order if op in touched}
    earlier: set[tuple[Operation, ...]] = set()
    for keeps_weights, depth, has_users in product((False, True), _DEPTHS, (False, True)):
        # A small error may show only in what is computed from it, such as a square root.
        users = _users(edit, min(depth, _MOST_USER_STEPS)) if has_users else set()
        cone = cone_of(starts, depth, keeps_weights) | cone_of(users, 1, keeps_weights)
        cone = with_shape_ops(cone)
        ops = tuple(op for op in order if op in cone and not _is_inside(op, cone))
        if ops and ops not in earlier:
            earlier.add(ops)
            used = {value for op in ops for value in reads(op)}
            yield extract_subgraph(ops, [r for op in ops for r in op.results if r not in used])


def _users(edit: Edit, steps: int) -> set[Operation]:
    found: set[Operation] = set()
    values = list(edit.replacements)
    for _ in range(steps):
        users = {use.operation for value in values for use in value.uses}
        users = {op for op in users - found if _is_copyable(op) and op.parent is edit.root.parent}
        found |= users
        values = [result for op in users for result in op.results]
    return found


def _is_copyable(op: object) -> bool:
    return isinstance(op, NnOp) and not isinstance(op, nn.Yield)


def _is_inside(op: Operation, holders: set[Operation]) -> bool:
    parent = op.parent_op()
    return parent is not None and (parent in holders or _is_inside(parent, holders))
