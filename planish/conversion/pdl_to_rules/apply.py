"""The pass `apply-pdl`, which takes the place of xDSL's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from xdsl.dialects import pdl
from xdsl.dialects.builtin import ModuleOp
from xdsl.interpreters.pdl import PDLRewritePattern
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker, RewritePattern

from planish.conversion.pdl_to_rules.patterns import as_rule
from planish.dialects.inference import forget_all
from planish.formats import models
from planish.formats.text.reader import new_context, parse_module
from planish.support.errors import PlanishError, nearest
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import Numerics
from planish.transforms.rewrite.run import Run


@dataclass(frozen=True)
class ApplyPdl(Pass):
    """Applies the PDL patterns in `pdl-file`, or else in the module, as rules of one class."""

    name = "apply-pdl"
    has_fixed_rules = False
    pdl_file: str | None = None
    numerics: Literal["exact", "rounding", "behaviour"] = "exact"

    def transform(self, module: ModuleOp, run: Run) -> bool:
        context, source = new_context(), module
        if self.pdl_file is not None:
            source = parse_module(models.read_text(Path(self.pdl_file)), self.pdl_file, context)
        rules, others = [], list[RewritePattern]()
        for name, pattern in self._selected(source):
            if rule := as_rule(pattern, name, Numerics(self.numerics), context):
                rules.append(rule)
            elif isinstance(rewrite := pattern.body.block.last_op, pdl.RewriteOp):
                others.append(PDLRewritePattern(rewrite, context))
        changed = self.run_rules(self.made(rules, run), module, run)
        walker = PatternRewriteWalker(GreedyRewritePatternApplier(others))
        if others and walker.rewrite_module(module):
            forget_all(module)
            return True
        return changed

    def _selected(self, source: ModuleOp) -> list[tuple[str, pdl.PatternOp]]:
        """Returns the patterns with their names, the highest benefit first."""
        patterns = (op for op in source.walk() if isinstance(op, pdl.PatternOp))
        named = [
            (op.sym_name.data if op.sym_name else f"pattern-{number}", op)
            for number, op in enumerate(patterns, 1)
        ]
        known, disabled = dict(named), self.options.disable
        for name in (name for name in disabled if name not in known):
            raise PlanishError(f"there is no pattern '{name}'{nearest(name, known)}", self.pdl_file)
        named.sort(key=lambda pair: -pair[1].benefit.value.data)
        return [(name, op) for name, op in named if name not in disabled]
