"""`--exclude`: follows the ops that the user named through the optimizer's rewrites."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from planish.dialects import names, nn, terms
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.support.errors import Inapplicable, nearest
from planish.support.option_names import option
from planish.transforms.rewrite.driver import Composite
from planish.transforms.rewrite.edit import Edit
from planish.transforms.rewrite.rule import Rule
from planish.transforms.rewrite.run import Listener

_LAYERS = (nn.BatchedProduct, nn.Gemm, nn.Convolution, nn.Einsum, nn.Recurrent, nn.VendorOp)


class Exclusion(Listener):
    """A pattern is a glob for the type of an op, or the name of it, its result or its weights."""

    def __init__(self, patterns: Sequence[str], module: ModuleOp) -> None:
        self._unmatched = dict.fromkeys(patterns)
        self._patterns, self._seen = patterns, set[str]()
        self._ops = set[Operation]()
        self._find(module)

    def _find(self, module: ModuleOp) -> None:
        for op in walk(module) if self._patterns else ():
            for name in _names(op):
                self._seen.add(name)
                for pattern in self._patterns:
                    if name == pattern or fnmatchcase(name, pattern):
                        self._ops.add(op)
                        self._unmatched.pop(pattern, None)

    def before_pass(self, pass_: ModulePass, module: ModuleOp) -> None:
        """Surgery builds layers anew, under their old names and by no rule."""
        if self._ops and isinstance(pass_, Composite):
            known = {(type(op), name) for op in self._ops for name in names.all_names(op)}
            for op in walk(module):
                if any((type(op), name) in known for name in names.all_names(op)):
                    self._ops.add(op)

    def before_rewrite(self, rule: Rule, edit: Edit) -> None:
        """A layer that is fused takes the name of the last op, such as its bias's."""
        removed = edit.removed_ops() if self._ops else ()
        if any(op in self._ops and isinstance(op, (*_LAYERS, nn.Gather)) for op in removed):
            self._ops.update(edit.new_ops)

    def ops_in(self, module: ModuleOp) -> set[Operation]:
        """The excluded ops of the optimized model. Its names count too: the report shows them."""
        self._find(module)
        for pattern in self._unmatched:
            hint = nearest(pattern.strip("*"), self._seen, 3)
            message = f"{option('exclude')}: no op of the model matches '{pattern}'{hint}"
            raise Inapplicable(message, keyword="exclude", name=pattern)
        return self._ops


def _names(op: Operation) -> Iterator[str]:
    if isinstance(op, NnOp) and not isinstance(op, nn.Constant | nn.Yield):
        yield from (terms.op_type(op), names.display_name(op))
        sources = (v.owner.x if isinstance(v.owner, nn.Transpose) else v for v in op.operands)
        for value in (*op.results, *filter(_is_matrix, sources)):
            if name := names.value_name(value) or value.name_hint:
                yield name


def _is_matrix(value: SSAValue) -> bool:
    data = facts(value).weights
    return data is not None and len(data.shape) > 1
