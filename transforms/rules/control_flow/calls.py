"""Calls between the functions of a module."""

from collections.abc import Iterator
from functools import cached_property

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import SymbolTable

from planish.dialects import dims, locations, names, nn
from planish.dialects.dims import Expr
from planish.dialects.inference import walk
from planish.dialects.op import NnOp, add_detached
from planish.dialects.tensor import Tensor, tensor_from_type
from planish.dialects.xdsl_internals import set_type
from planish.support.errors import PlanishError
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule
from planish.transforms.rewrite.run import Run

_MOST_OPS = 10**6


class InlineFuncCall(Rule):
    """func.call -> the ops of the function"""

    numerics = EXACT
    roots = (CallOp,)
    respects_target = False  # the module holds these ops already

    @cached_property
    def _sizes(self) -> dict[Operation, float]:
        return {}

    def match(self, op: CallOp) -> Outcome:
        callee = SymbolTable.lookup_symbol(op, op.callee)
        if not isinstance(callee, FuncOp) or callee.is_declaration:
            return None
        end = callee.body.block.last_op if len(callee.body.blocks) == 1 else None
        if not isinstance(end, ReturnOp):
            return Declined("the function has several blocks")
        if any("no_inline" in each.attributes | each.properties for each in (op, callee)):
            return Declined("it is marked no_inline")
        if (size := self._size(callee)) == float("inf"):
            return Declined("the function is recursive, or calls one that is")
        if size > _MOST_OPS:
            cause = f"inlining @{callee.sym_name.data} would give more than {_MOST_OPS:,} ops"
            raise PlanishError(cause, names.place(op))
        values = dict[SSAValue, SSAValue](zip(callee.args, op.operands, strict=True))
        shapes = (tensor_from_type(value.type).shape or () for value in callee.args)
        given = {symbol for shape in shapes for size in shape for symbol in dims.symbols(size)}
        for old in list(callee.body.block.ops)[:-1]:
            add_detached(copy := old.clone(values))
            for source, new in zip((old, *walk(old)), (copy, *walk(copy)), strict=True):
                names.set_origin(new, names.origin(source))
                names.set_source(new, locations.called_from(source, op))
                _forget_own_sizes(new, given)
        return [values[value] for value in end.operands]

    def _size(self, function: FuncOp) -> float:
        """Counts the ops of `function` with every call inlined, or gives infinity for recursion."""
        sizes, pending = self._sizes, [function]
        while pending:
            last = pending[-1]
            calls = (op for op in walk(last) if isinstance(op, CallOp))
            found = (SymbolTable.lookup_symbol(call, call.callee) for call in calls)
            callees = [callee for callee in found if isinstance(callee, FuncOp)]
            sizes.setdefault(last, float("inf"))  # until its callees are done
            if (new := next((each for each in callees if each not in sizes), None)) is not None:
                pending.append(new)
            else:
                own = sum(1 for _ in walk(last))
                sizes[pending.pop()] = own + sum(sizes[callee] for callee in callees)
        return sizes[function]


def _forget_own_sizes(op: Operation, given: set[Expr]) -> None:
    """A size that a function names itself may differ from call to call."""

    def anonymous(tensor: Tensor) -> Tensor:
        sizes = (n if dims.symbols(n) <= given else dims.unknown() for n in tensor.shape or ())
        return tensor.with_shape(None if tensor.shape is None else sizes)

    for result in op.results if isinstance(op, NnOp) else ():
        if all(isinstance(use.operation, NnOp) for use in result.uses):
            set_type(result, nn.retyped(result.type, anonymous))


def drop_unused_symbols(module: ModuleOp, *, only: set[str] | None = None) -> bool:
    """Erases the private symbols that no other op leads to, or `only` those of them named."""
    named = ((_text(op, "sym_name"), op) for op in module.ops if _is_private(op))
    private = {n: op for n, op in named if n is not None and (only is None or n in only)}
    unused = set(private.values())
    pending = [op for op in module.ops if op not in unused]
    for op in pending if private else ():
        for name in _referenced_symbols(op):
            if (used := private.pop(name, None)) is not None:
                pending.append(used)
    for op in private.values():
        module.body.block.erase_op(op)
    return bool(private)


def _referenced_symbols(root: Operation) -> Iterator[str]:
    pending: list[Attribute] = [
        attribute
        for op in (root, *walk(root))
        if not isinstance(op, NnOp)
        for attribute in (*op.attributes.values(), *op.properties.values())
    ]
    for attribute in pending:
        if isinstance(attribute, SymbolRefAttr):
            yield attribute.root_reference.data
        elif isinstance(attribute, ArrayAttr):
            pending += attribute
        elif isinstance(attribute, DictionaryAttr):
            pending += attribute.data.values()


def _text(op: Operation, key: str) -> str | None:
    found = op.properties.get(key) or op.attributes.get(key)
    return getattr(found, "data", None)


def _is_private(op: Operation) -> bool:
    return _text(op, "sym_visibility") == "private"


def drop_helpers(module: ModuleOp) -> bool:
    """Erases the unused private functions, unless the module has no function to enter by."""
    functions = [op for op in module.ops if isinstance(op, FuncOp)]
    own = {function.sym_name.data for function in functions} - {"main"}
    has_entry = any(not _is_private(f) or f.sym_name.data == "main" for f in functions)
    return has_entry and drop_unused_symbols(module, only=own)


class Inline(Pass):
    """Inlines each `func.call`, and drops the private functions that are then unused."""

    name = "inline"
    rules = (InlineFuncCall,)

    def transform(self, module: ModuleOp, run: Run) -> bool:
        changed = super().transform(module, run)
        functions = {
            op.sym_name.data for op in module.ops if isinstance(op, FuncOp) and op.body.blocks
        }
        return drop_unused_symbols(module, only=functions) or changed


class SymbolDce(Pass):
    """Drops the private symbols that no public one leads to."""

    name = "symbol-dce"
    reads = frozenset()

    def transform(self, module: ModuleOp, run: Run) -> bool:
        return drop_unused_symbols(module)
