"""Carries out a rewrite: the one place that calls xDSL's rewriter and reconciles types."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from planish.dialects import inference, locations, model, names, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, building_detached
from planish.dialects.tensor import Tensor
from planish.dialects.xdsl_internals import move_wide_uses, operands_of, set_name_hint, set_type
from planish.transforms.rewrite.dce import erase_dead, is_dead

_MOST_REPLACED = 64
"""The most ops that a pattern replaces. Ops further up are only left unused."""


@dataclass
class Edit:
    root: Operation
    """The op that the rule matched."""
    replacements: dict[SSAValue, SSAValue]
    new_ops: list[Operation]
    before: Operation
    """The op in front of which the new ops go."""
    warning: str | None = None
    first: Sequence[Operation] = ()
    """The new ops that go at the start of the block, and not in front of `before`."""

    def drop_unused(self) -> None:
        """Drops the new ops that the rule built but did not end up using."""
        wanted, kept = set(self.replacements.values()), []

        def is_pure(op: Operation) -> bool:  # the body of an inlined call may have effects
            return isinstance(op, NnOp) or not isinstance(self.root, CallOp)

        for op in reversed(self.new_ops):
            if op.parent is not None:
                continue  # it stands in the region of another new op
            if wanted.isdisjoint(op.results) and is_dead(op, is_pure):
                op.drop_all_references()
            else:
                kept.append(op)
        self.new_ops = kept[::-1]

    def replaced_ops(self) -> Iterator[Operation]:
        """Yields the matched op, then those that only the old values come through."""
        yield self.root
        sources = {new.owner for new in self.replacements.values()}
        users = (*self.new_ops, *(op for op in sources if isinstance(op, Operation)))
        kept = {*self.replacements.values(), *(v for op in users for v in operands_of(op))}
        found, seen = [self.root], {self.root}
        for op in found:
            # A shape is not a value: inference follows it through any op.
            values = () if isinstance(op, nn.ShapeOf | nn.Size) else operands_of(op)
            values = (*self.replacements, *values) if op is self.root else values[:_MOST_REPLACED]
            for value in values:
                owner = value.owner
                if value not in kept and owner not in seen and isinstance(owner, Operation):
                    if len(seen) >= _MOST_REPLACED:
                        return
                    seen.add(owner)
                    found.append(owner)
                    yield owner

    def removed_ops(self) -> list[Operation]:
        """Returns the matched op, and the ops that the rewrite leaves without a use."""
        owners = (value.owner for value in self.replacements if isinstance(value.owner, Operation))
        gone = dict.fromkeys([self.root, *owners])
        kept = {value.owner for value in self.replacements.values()}
        pending = list(gone)
        while pending:
            for source in (value.owner for value in operands_of(pending.pop())):
                if isinstance(source, NnOp) and source not in gone and source not in kept:
                    users = (use.operation for result in source.results for use in result.uses)
                    if all(user in gone for user in users):
                        gone[source] = None
                        pending.append(source)
        return list(gone)

    def combined_facts(self, newer_than: int) -> dict[SSAValue, Tensor]:
        """Returns the facts of each new value once it stands for an old one. Raises on a clash."""
        pairs = self.replacements.items()
        combined = {
            new: inference.combine(facts(new), facts(old), newer_than) for old, new in pairs
        }
        return {new: tensor for new, tensor in combined.items() if is_new(new)}

    def apply(
        self, rewriter: PatternRewriter, cast: Callable[[SSAValue, SSAValue], SSAValue]
    ) -> None:
        """Changes the IR. `cast` retypes a value for users that need the very same type."""
        if self.new_ops:
            self._bring_in_new_ops(rewriter)
        own = set(self.new_ops)  # a new op may be computed from the value that it replaces
        for old, new in self.replacements.items():
            if needs_cast(old, new):
                with building_detached() as made:
                    new = cast(new, old)
                rewriter.insert(made, InsertPoint.before(self.before))
            self._move_uses(old, new, own, rewriter)
        candidates = [*(old.owner for old in self.replacements), self.root]
        if isinstance(self.root, CallOp):  # the new ops have its effects
            candidates += (value.owner for value in self.root.operands)
            rewriter.erase(self.root)
        erase_dead(candidates, erase=rewriter.erase)

    def _bring_in_new_ops(self, rewriter: PatternRewriter) -> None:
        heirs: dict[SSAValue, str] = {}
        for old, new in self.replacements.items():
            if is_new(new) and new not in heirs:
                assert isinstance(new, OpResult)
                _inherit(new, old)
                heirs[new] = names.value_name(old)
        names.set_value_names({new: name for new, name in heirs.items() if name})
        self._name_and_place_new_ops()
        self._pass_on_sources()
        first = set(self.first)
        if early := [op for op in self.new_ops if op in first]:
            assert self.before.parent is not None
            rewriter.insert(early, InsertPoint.at_start(self.before.parent))
        if others := [op for op in self.new_ops if op not in first]:
            rewriter.insert(others, InsertPoint.before(self.before))

    def _name_and_place_new_ops(self) -> None:
        stem, origin = names.op_name(self.root), names.origin(self.root)
        for op in self.new_ops:
            names.set_origin(op, names.origin(op) or origin)
            if stem and not names.op_name(op) and not isinstance(op, nn.Constant):
                names.set_op_name(op, f"{stem}/{op.name.rpartition('.')[2]}")

    def _pass_on_sources(self) -> None:
        """New ops stand where all the ops that they replace did."""
        nearest = (v.owner for v in operands_of(self.root)[:_MOST_REPLACED])
        ops = (op for op in (self.root, *nearest) if isinstance(op, Operation))
        if not any(map(names.source, ops)):
            return
        replaced = (op for op in self.replaced_ops() if op is self.root or op.operands)
        source = locations.fused(replaced)
        for new in (inner for op in self.new_ops for inner in (op, *inference.walk(op))):
            if names.source(new) is None:
                names.set_source(new, source)

    def _move_uses(
        self, old: SSAValue, new: SSAValue, own: set[Operation], rewriter: PatternRewriter
    ) -> None:
        returns = [use.operation for use in old.uses if isinstance(use.operation, ReturnOp)]
        moved = move_wide_uses(old, new, lambda o: isinstance(o, ReturnOp | NnOp) and o not in own)
        for user in moved:
            rewriter.notify_op_modified(user)
        rewriter.replace_uses_with_if(old, new, lambda use: use.operation not in own)
        for function in map(Operation.parent_op, returns if old.type != new.type else ()):
            assert isinstance(function, FuncOp)
            function.update_function_type()


def is_new(value: SSAValue) -> bool:
    return isinstance(value, OpResult) and value.op.parent is None


def needs_cast(old: SSAValue, new: SSAValue) -> bool:
    """Whether a user needs the exact type of `old`. nn ops and a model's outputs do not."""
    return (
        old.type is not new.type
        and any(_is_strict(u.operation) for u in old.uses)
        and old.type != new.type
    )


def _is_strict(user: Operation) -> bool:
    if isinstance(user, ReturnOp) and isinstance(module := user.get_toplevel_object(), ModuleOp):
        function = user.parent_op()
        is_alone = module.body.block.first_op is module.body.block.last_op is function
        return not (is_alone and model.OPSETS in module.attributes)
    return not isinstance(user, NnOp)


def _inherit(new: OpResult, old: SSAValue) -> None:
    """The new value takes over the old one's type, and its op the old op's name and marks."""
    if isinstance(new.op, NnOp) and not isinstance(new.op, nn.Constant):
        set_type(new, old.type)
    set_name_hint(new, old.name_hint or new.name_hint)
    source = old.owner
    if isinstance(source, NnOp) and not isinstance(new.op, nn.Constant):
        if not names.op_name(new.op) and names.op_name(source):
            names.set_op_name(new.op, names.op_name(source))
        names.set_origin(new.op, names.origin(source))
        new.op.attributes |= source.marks
