"""Every use of xDSL's private parts, under a plain name.

No other module touches them. tests/dialects/test_xdsl_internals.py holds that, and each
assumption made here: after an upgrade of xDSL, it shows what broke.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, Generic, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, BlockArgument, Dialect, Operation, SSAValue, SSAValues
from xdsl.parser import AttrParser, Parser, ParserState
from xdsl.pattern_rewriter import PatternRewriteWalker
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRLexer

A = TypeVar("A", bound=Attribute)
T = TypeVar("T")

# Fields whose public properties are slow, or cannot be set.

operands_of: Callable[[Operation], Sequence[SSAValue]] = attrgetter("_operands")
"""`op.operands` builds a view on each call."""


def walk(root: Operation) -> Iterator[Operation]:
    """The ops inside `root`, each before its own regions. Several times faster than xDSL's walk."""
    for region in root.regions:
        for block in region.blocks:
            op = block.first_op
            while op is not None:
                following = op._next_op
                yield op
                if op.regions:
                    yield from walk(op)
                op = following


def set_type(value: SSAValue, type: Attribute) -> None:
    """Sets the type in place. xDSL would make a new value, without the data attached to this."""
    value._type = type


def set_name_hint(value: SSAValue, name: str | None) -> None:
    """The public setter would drop the suffix of `input_1`."""
    value._name = name


WIDE = 256
"""An op with more operands than this is wide."""


class _WideOperands(list[SSAValue]):
    """Reads like xDSL's tuple of operands."""

    @property
    def types(self) -> tuple[Attribute, ...]:
        return tuple(value.type for value in self)

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return SSAValues(found) if isinstance(index, slice) else found


def move_wide_uses(
    old: SSAValue, new: SSAValue, may_change: Callable[[Operation], bool]
) -> list[Operation]:
    """Makes the wide users of `old` use `new`, each in constant time, and returns them.

    xDSL copies all of an op's operands to change one, which is quadratic over them all.
    """
    uses = [u for u in old.uses if len(u.operation._operands) > WIDE and may_change(u.operation)]
    for use in uses:
        op = cast(Any, use.operation)
        if not isinstance(op._operands, _WideOperands):
            op._operands = _WideOperands(op._operands)
        op._operands[use.index] = new
        old.remove_use(use)
        new.add_use(use)
    return [use.operation for use in uses]


def append_argument(block: Block, type: Attribute, location: LocationAttr) -> BlockArgument:
    """Adds an argument in constant time. xDSL copies all of a block's arguments to add one."""
    if len(block.args) < WIDE:
        return block.insert_arg(type, len(block.args), location)
    wide = cast(Any, block)
    if not isinstance(wide._args, list):
        wide._args = list(wide._args)
    wide._args.append(BlockArgument(type, block, len(block.args), location))
    return block.args[-1]


# Attributes, which xDSL verifies and freezes.


def trusted(kind: type[A], **parameters: object) -> A:
    """An attribute from parameters that are right by construction.

    xDSL verifies each attribute that it builds, which costs more than building an op.
    """
    attribute = object.__new__(kind)
    vars(attribute).update(parameters)
    return attribute


def overwrite(frozen: object, **fields: object) -> None:
    """Sets fields of an attribute or a span that nothing else shares yet."""
    vars(frozen).update(fields)


class Attachment(Generic[T]):
    """Data of ours that rides on an xDSL object. It is not printed, compared or cloned."""

    def __init__(self, name: str) -> None:
        self._key = f"planish_{name}"
        self.of: Callable[[object], T] = attrgetter(self._key)
        """The fastest way to read it. Raises `AttributeError` if there is none."""

    def get(self, holder: object) -> T | None:
        return holder.__dict__.get(self._key)

    def set(self, holder: object, data: T) -> None:
        holder.__dict__[self._key] = data

    def drop(self, holder: object) -> None:
        holder.__dict__.pop(self._key, None)


# Dialects.


def extended(dialect: Dialect, ops: Iterable[type[Operation]]) -> Dialect:
    """A copy of `dialect` with more ops. One with the name of its own takes that one's place."""
    all_ops = list({op.name: op for op in (*dialect.operations, *ops)}.values())
    return Dialect(dialect.name, all_ops, list(dialect.attributes), dialect._interfaces)


# Classes that xDSL can only be extended in by their private methods.


class SelectiveWalker(PatternRewriteWalker):
    """Starts each sweep with the ops that `candidates` gives, and not with every op."""

    def candidates(self, root: Operation) -> Sequence[Operation]:
        """Returns the ops to start with, in the order in which to visit them."""
        raise NotImplementedError

    def _populate_worklist(self, op: Any) -> None:
        for candidate in reversed(self.candidates(op.parent)):
            self._worklist.push(candidate)


class _Aliases:
    """Where a subclass overrides the alias of a private method, xDSL calls the override too."""

    def __init_subclass__(cls) -> None:
        for name, override in list(vars(cls).items()):
            for base in cls.__mro__[1:]:
                private = getattr(vars(base).get(name), "__name__", name)
                if private != name and private.startswith("_") and issubclass(base, _Aliases):
                    setattr(cls, private, override)


parser_state: Callable[[AttrParser], ParserState[Any]] = attrgetter("_parser_state")
"""The lexer, the current token and the stack of dialects."""


def resume_from(parser: AttrParser, position: int) -> None:
    parser._resume_from(position)


class OpenParser(Parser, _Aliases):
    def __init__(self, context: Context, lexer: MLIRLexer) -> None:
        super().__init__(context, "")
        self.state = self._parser_state = ParserState(lexer)

    resume_from = resume_from
    consume_token = Parser._consume_token
    parse_dense_literal_type = Parser._parse_dense_literal_type
    parse_file_metadata = Parser._parse_file_metadata_dictionary
    # These are overridden.
    parse_optional_scalar_type = Parser._parse_optional_integer_or_float_type
    parse_attribute_entry = Parser._parse_attribute_entry
    parse_dense = Parser._parse_builtin_dense_attr
    parse_dense_array = Parser._parse_builtin_densearray_attr
    parse_dense_resource = Parser._parse_builtin_dense_resource_attr
    parse_resource = Parser._parse_resource
    parse_alias_definition = Parser._parse_alias_def
    parse_dialect_symbol = Parser._parse_extended_type_or_attribute
    parse_bare_location = Parser._parse_location
    parse_labelled_block = Parser._parse_block
    op_by_name = Parser._get_op_by_name
    define_values = Parser._register_ssa_definition


class OpenLexer(MLIRLexer, _Aliases):
    lex_number = MLIRLexer._lex_number
    lex_string = MLIRLexer._lex_string_literal

    def skip_blanks_with(self, pattern: Any) -> None:
        self._whitespace_regex = pattern


class OpenPrinter(Printer):
    next_number = Printer._get_new_valid_name_id

    @property
    def value_names(self) -> dict[SSAValue, str]:
        return self._ssa_values
