"""Refuses new input shapes that the graph is not shown to take."""

from collections.abc import Collection, Iterable
from functools import partial

from xdsl.ir import SSAValue

from planish.dialects import names
from planish.dialects.dims import Shape
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, type_of
from planish.dialects.xdsl_internals import set_type
from planish.execution.subgraph import duplicate
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery.editing.interface import Interface
from planish.transforms.surgery.editing.reinference import describe_clash, infer_again
from planish.transforms.surgery.overwriting.flow import Flow
from planish.transforms.surgery.overwriting.sizes import Overwrites

_Shapes = list[Shape | None]


class Original:
    """What is known of a model before its input shapes are overwritten."""

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._shapes = interface.input_shapes()
        ops = list(walk(interface.function))
        self._operands = {op: _shapes(op.operands) for op in ops}
        self._results = {op: _shapes(op.results) for op in ops}

    def require_to_take_new_shapes(self, ends: Collection[str]) -> None:
        """Proves that the graph takes the shapes just set. `ends` names a coming cut's outputs."""
        interface = self._interface
        sizes = Overwrites(self._shapes, interface.input_shapes())
        copy = Interface(duplicate(interface.module), Run())
        own = dict(zip(walk(copy.function), walk(interface.function), strict=True))
        copy.end_at([name for name in ends if name in copy.values()])
        copy.commit()
        copy.erase_dead_ops()
        for port in copy.inputs:
            if port.name in sizes.shapes:
                tensor = facts(port.value).with_shape(sizes.with_stand_ins(port.name))
                set_type(port.value, type_of(tensor))
        infer_again(copy, Tensor.with_unknown_sizes, partial(_explain_clash, sizes))
        copy.erase_dead_ops()
        for op in walk(copy.function):
            if isinstance(op, NnOp) and (twin := own.get(op)) and twin in self._results:
                _require_same_ranks(op, self._operands[twin])
                forms = _shapes(op.results), self._results[twin], _shapes(twin.results)
                for symbolic, old, new in zip(*forms, strict=True):
                    for each in zip(symbolic or (), old or (), new or symbolic or (), strict=False):
                        sizes.learn(*each)
        Flow(sizes).show(copy.block.args, copy.block.ops)
        for (name, axis), size in sizes.places.items():
            interface.record.old_sizes.setdefault(name, {})[axis] = size.old


def _shapes(values: Iterable[SSAValue]) -> _Shapes:
    return [facts(value).shape for value in values]


def _explain_clash(sizes: Overwrites, op: NnOp, error: InvalidOp) -> PlanishError:
    """Returns an error that names the overwritten size, and not its stand-in."""
    used = (size for shape in _shapes(op.operands) for size in shape or ())
    sources = sizes.of(*used) or list(sizes.by_symbol.values())
    return sources[0].refusal(op, "needs the old size") if sources else describe_clash(op, error)


def _require_same_ranks(op: NnOp, before: _Shapes) -> None:
    """Refuses an operand of another rank, at which the op's axes would mean something else."""
    for old, new in zip(before, _shapes(op.operands), strict=True):
        if old is not None and new is not None and len(old) != len(new) and not op.elementwise:
            ranks = f"rank {len(new)} in place of {len(old)}"
            cause = f"{names.describe(op)} would get an operand of {ranks}"
            heading = f"{option('input_shapes')}: the model is not shown to take these shapes"
            raise PlanishError(f"{heading}: {cause}", names.place(op))
