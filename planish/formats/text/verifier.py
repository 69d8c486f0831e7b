"""Verifies a module, and says where it is wrong.

xDSL's own `verify` accepts a use before its definition, and prints the whole module into an error.
"""

from typing import NoReturn

from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator
from xdsl.utils.exceptions import DiagnosticException

from planish.dialects import names
from planish.dialects.op import NnOp
from planish.dialects.xdsl_internals import operands_of
from planish.support.errors import PlanishError

_YIELD = "nn.yield"
_EMPTY = "has an empty block, which needs a terminator"


def verify_module(module: ModuleOp) -> None:
    _verify(module, set())


def _fail(op: Operation, message: str) -> NoReturn:
    name = op.op_name.data if isinstance(op, UnregisteredOp) else op.name
    raise PlanishError(f"'{name}' {message}", names.place(op))


def _verify(op: Operation, visible: set[SSAValue]) -> None:
    """Verifies `op`. `visible` holds the values defined before it, in its block or around it."""
    for operand in operands_of(op):
        if operand not in visible:
            _check_unusual_use(op, operand)
    for region in op.regions:
        inside = set() if op.has_trait(IsolatedFromAbove, value_if_unregistered=False) else visible
        for block in region.blocks:
            _verify_block(block, inside)
    try:
        op.verify_()
    except DiagnosticException as error:
        _fail(op, str(error))
    except PlanishError as error:
        _fail(op, error.message)
    except Exception as error:  # verifiers of other dialects assert
        _fail(op, f"cannot be verified: {str(error) or type(error).__name__}")
    for region in op.regions:
        _check_terminators(op, region)


def _verify_block(block: Block, visible: set[SSAValue]) -> None:
    defined: list[SSAValue] = list(block.args)
    visible.update(defined)
    op = block.first_op
    while op is not None:
        _verify(op, visible)
        for result in op.results:
            visible.add(result)
            defined.append(result)
        op = op.next_op
    visible.difference_update(defined)


def _check_unusual_use(op: Operation, operand: SSAValue) -> None:
    """MLIR also allows a value from a dominating block, and any order in a graph region."""
    owner = operand.owner
    home = owner if isinstance(owner, Block) else owner.parent
    region = home.parent if home else None
    here = region.find_ancestor_block_in_region(op.parent) if region and op.parent else None
    name = f"%{operand.name_hint}" if operand.name_hint else "a value"
    if home is None or region is None or here is None:
        _fail(op, f"uses {name} outside the region that defines it")
    holder = op.parent_op()
    while holder is not None and holder is not region.parent:
        if holder.has_trait(IsolatedFromAbove, value_if_unregistered=False):
            _fail(op, f"uses {name}, which is defined outside its '{holder.name}'")
        holder = holder.parent_op()
    if here is not home:
        is_allowed = not _is_reached_without(here, home, region)
    else:
        is_allowed = not isinstance(op, NnOp) and _may_be_graph(region)
    if not is_allowed:
        _fail(op, f"uses {name} before its definition")


def _is_reached_without(target: Block, avoided: Block, region: Region) -> bool:
    pending, seen = [region.blocks[0]], {avoided}
    while pending:
        if (block := pending.pop()) not in seen:
            seen.add(block)
            pending += block.last_op.successors if block.last_op else ()
    return target in seen


def _may_be_graph(region: Region) -> bool:
    return region.parent is None or region.parent.has_trait(NoTerminator)


def _check_terminators(parent: Operation, region: Region) -> None:
    needs_one = len(region.blocks) > 1 or not _may_be_graph(region)
    for block in region.blocks:
        last = block.last_op
        if needs_one and (last is None or not last.has_trait(IsTerminator)):
            _fail(last or parent, "ends a block but is not a terminator" if last else _EMPTY)
        if last and last.name == _YIELD and not isinstance(parent, NnOp | UnregisteredOp):
            _fail(last, f"ends the region of an nn op, not of '{parent.name}'")
        for op in block.ops:
            if op is not last and (op.successors or op.name == _YIELD):
                _fail(op, "must be the last op of its block")
        if last and any(successor.parent is not region for successor in last.successors):
            _fail(last, "branches to a block of another region")
