"""Makes a `Rule` of a PDL pattern, so that it gets what every rule gets: names, remarks, checks."""

from collections.abc import Collection, Iterator
from itertools import chain, combinations
from types import SimpleNamespace
from typing import Any, ClassVar, cast

from xdsl.context import Context
from xdsl.dialects import pdl
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.interpreters.pdl import PDLMatcher
from xdsl.ir import Attribute, Operation, SSAValue

from planish.dialects import names
from planish.dialects.errors import InvalidOp
from planish.dialects.fields import REQUIRED
from planish.dialects.literals import WeightsAttr, weights_of
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError, nearest
from planish.transforms.rewrite.rule import Numerics, Outcome, Replace, Rule, replacing_results

_MOST_COMMUTATIVE = 10
_IN_A_REWRITE = pdl.OperationOp | pdl.ResultOp | pdl.AttributeOp | pdl.TypeOp | pdl.ReplaceOp


class _NnMatcher(PDLMatcher):
    """Shows xDSL's matcher each op with its defaults, and the `swapped` ones turned round."""

    swapped: Collection[Operation] = ()

    def match_operation(self, ssa_val: SSAValue, pdl_op: pdl.OperationOp, xdsl_op: Any) -> bool:
        if ssa_val in self.matching_context or not isinstance(xdsl_op, NnOp):
            return super().match_operation(ssa_val, pdl_op, xdsl_op)
        shown = SimpleNamespace(
            name=xdsl_op.name,
            operands=list(xdsl_op.operands)[:: -1 if pdl_op in self.swapped else 1],
            results=xdsl_op.results,
            get_attr_or_prop=lambda name: _attribute(xdsl_op, name),
        )
        matches = super().match_operation(ssa_val, pdl_op, cast(Operation, shown))
        self.matching_context[ssa_val] = xdsl_op
        return matches

    def match_attribute(
        self, ssa_val: SSAValue, pdl_op: pdl.AttributeOp, attr_name: str, xdsl_attr: Attribute
    ) -> bool:
        given = xdsl_attr if pdl_op.value is None else _own(pdl_op.value)
        wanted = self.matching_context.setdefault(ssa_val, given)
        if wanted != xdsl_attr or (type := pdl_op.value_type) is None:
            return wanted == xdsl_attr
        own: Any = getattr(xdsl_attr, "type", None)
        return own is not None and self.match_type(type, cast(pdl.TypeOp, type.owner), own)


def _attribute(op: NnOp, name: str) -> Attribute | None:
    field = op.fields.get(name)
    if name in op.attributes or field is None or field.default in (None, REQUIRED):
        return op.attributes.get(name)
    return field.encode(field.default)


def _own(attribute: Attribute) -> Attribute:
    """nn ops hold a dense tensor in an attribute of their own."""
    is_dense = isinstance(attribute, DenseIntOrFPElementsAttr)
    return WeightsAttr.of(weights_of(attribute)) if is_dense else attribute


class PdlRule(Rule):
    rewrite_op: ClassVar[pdl.RewriteOp]
    commutative: ClassVar[list[pdl.OperationOp]]
    kinds: ClassVar[dict[Operation, type[Operation]]]
    """The class of each op that the pattern names."""

    def match(self, op: Operation) -> Outcome:
        root = cast(SSAValue, self.rewrite_op.root)
        for swapped in _subsets(self.commutative):
            matcher = _NnMatcher()
            matcher.swapped = swapped
            if matcher.match_operation(root, cast(pdl.OperationOp, root.owner), op):
                return self._rewritten(matcher)
        return None

    def _rewritten(self, matcher: PDLMatcher) -> Replace:
        bound: dict[SSAValue, Any] = matcher.matching_context

        def read(values: Collection[SSAValue]) -> list[Any]:
            return [matcher.get_constant_or_matched_value(value) for value in values]

        replaced: dict[SSAValue, SSAValue | Operation] = {}
        for step in self.rewrite_op.regions[0].ops:
            if isinstance(step, pdl.OperationOp):
                keys = (key.data for key in step.attributeValueNames)
                attributes = dict(zip(keys, map(_own, read(step.attribute_values)), strict=True))
                kind = cast(type[NnOp], self.kinds[step])
                operands, count = read(step.operand_values), len(step.type_values)
                bound[step.op] = _built(kind, operands, attributes, count)
            elif isinstance(step, pdl.ResultOp):
                results, index = bound[step.parent_].results, step.index.value.data
                if index >= len(results):
                    raise InvalidOp(f"{bound[step.parent_].name} has no result {index}")
                bound[step.val] = results[index]
            elif isinstance(step, pdl.ReplaceOp):
                new = bound[step.repl_operation] if step.repl_operation else read(step.repl_values)
                replaced |= replacing_results(bound[step.op_value], new).values
        return Replace(replaced)


def _subsets(ops: list[pdl.OperationOp]) -> Iterator[tuple[pdl.OperationOp, ...]]:
    return chain.from_iterable(combinations(ops, count) for count in range(len(ops) + 1))


def _built(
    kind: type[NnOp], operands: list[SSAValue], attributes: dict[str, Any], results: int
) -> NnOp:
    """Builds the op with the types that inference gives, as any rule does."""
    written = kind.create(operands=operands, attributes=attributes)
    try:
        return kind(*written.inputs, results=results, **written.field_values)
    finally:
        written.drop_all_references()


def as_rule(
    pattern: pdl.PatternOp, name: str, numerics: Numerics, context: Context
) -> type[PdlRule] | None:
    """Returns None for a pattern that replaces or makes an op of another dialect."""
    rewrite = cast(pdl.RewriteOp, pattern.body.block.last_op)
    for op in pattern.walk():
        is_native = isinstance(op, pdl.ApplyNativeConstraintOp | pdl.ApplyNativeRewriteOp)
        if is_native or isinstance(op, pdl.OperandsOp | pdl.ResultsOp | pdl.TypesOp):
            raise PlanishError(f"{op.name} is not supported", names.place(op))
    if rewrite.root is None or rewrite.body is None or not rewrite.body.blocks:
        raise PlanishError("the rewrite needs a root and a body", names.place(rewrite))
    named = (op for op in pattern.walk() if isinstance(op, pdl.OperationOp) and op.opName)
    kinds: dict[Operation, type[Operation]] = {op: _kind(op, context) for op in named}
    root = cast(Operation, rewrite.root.owner)
    made = [op for op in rewrite.body.ops if isinstance(op, pdl.OperationOp)]
    if not all(issubclass(kinds.get(op, Operation), NnOp) for op in (root, *made)):
        return None
    for op in rewrite.body.ops:
        if not isinstance(op, _IN_A_REWRITE):
            cause = f"{op.name} is not for nn ops: replace the op, and what is unused goes"
            raise PlanishError(cause, names.place(op))
    commutative = [
        op
        for op in pattern.body.ops
        if getattr(kinds.get(op), "commutative", False) and len(op.operand_values) == 2
    ]
    if len(commutative) > _MOST_COMMUTATIVE:
        cause = f"a pattern may hold up to {_MOST_COMMUTATIVE} commutative ops"
        raise PlanishError(cause, names.place(pattern))
    members = {"name": name, "numerics": numerics, "roots": (kinds[root],)}
    members |= {"rewrite_op": rewrite, "commutative": commutative, "kinds": kinds}
    return type("PdlRule", (PdlRule,), members)


def _kind(op: pdl.OperationOp, context: Context) -> type[Operation]:
    name = op.opName.data if op.opName else ""
    if (kind := context.get_optional_op(name)) is None:
        raise PlanishError(f"there is no op '{name}'{nearest(name, NnOp.by_name)}", names.place(op))
    if not issubclass(kind, NnOp):
        return kind
    for key in op.attributeValueNames:
        if key.data not in (*kind.fields, "omitted") and "." not in key.data:
            cause = f"{name} has no attribute '{key.data}'{nearest(key.data, kind.fields)}"
            raise PlanishError(cause, names.place(op))
    return kind
