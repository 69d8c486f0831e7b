"""Parses pass pipelines: `a,b{key=value}`, or `builtin.module(a,func.func(b))`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NoReturn, get_args, get_origin, get_type_hints

from planish.dialects import plugins
from planish.support.errors import PlanishError, nearest
from planish.transforms import registry

if TYPE_CHECKING:
    from xdsl.passes import ModulePass

ANCHORS = ("builtin.module", "func.func", "any")
_MAX_DEPTH = 16
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|[^\s,(){}="']+|\S""")
BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_NOUNS = {bool: "true or false", int: "an integer", float: "a number", str: "a name"}


@dataclass(frozen=True)
class Nested:
    """Passes that run on each op of one kind, directly inside the module."""

    anchor: str
    steps: tuple[ModulePass | Nested, ...]


def available_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    """Returns a loader for each pass: Planish's own, then those of plugins, then xDSL's."""
    from xdsl.transforms import get_all_passes

    known: dict[str, Callable[[], type[ModulePass]]] = {
        name: partial(registry.load, place) for name, place in registry.PASSES.items()
    }
    for others in (*(plugin.all_passes for plugin in plugins.universes()), get_all_passes()):
        known |= {name: load for name, load in others.items() if name not in known}
    return known


def find_pass(name: str) -> Callable[[], type[ModulePass]] | None:
    place = registry.PASSES.get(name)  # the other lists take long to load
    return partial(registry.load, place) if place else available_passes().get(name)


def parse_pipeline(text: str) -> tuple[ModulePass | Nested, ...]:
    parser = _PipelineParser(text)
    steps = parser.steps()
    parser.expect("")
    if len(steps) == 1 and isinstance(steps[0], Nested) and steps[0].anchor != "func.func":
        return steps[0].steps  # the outermost anchor is the module itself
    return steps


class _PipelineParser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = ["", "", "", *reversed(_TOKEN.findall(text))]

    def fail(self, wanted: str) -> NoReturn:
        found = f"'{self.tokens[-1]}'" if self.tokens[-1] else "the end"
        raise PlanishError(f"in the pipeline '{self.text}': expected {wanted}, not {found}")

    def skip(self, token: str) -> bool:
        if is_there := self.tokens[-1] == token:
            self.tokens.pop()
        return is_there

    def expect(self, token: str) -> None:
        if not self.skip(token):
            self.fail(f"'{token}'" if token else "a comma")

    def word(self, what: str) -> str:
        if self.tokens[-1] in ("", *",(){}=\"'"):
            self.fail(what)
        word = self.tokens.pop()
        return re.sub(r'\\(["\\])', r"\1", word[1:-1]) if word[0] in "\"'" else word

    def steps(self, depth: int = 0) -> tuple[ModulePass | Nested, ...]:
        steps = []
        while self.tokens[-1] not in ("", ")"):
            steps.append(self.step(depth))
            if not self.skip(","):
                break
        return tuple(steps)

    def step(self, depth: int) -> ModulePass | Nested:
        name = self.word("the name of a pass")
        if not self.skip("("):
            return build_pass(name, dict(self.options()) if self.skip("{") else {})
        if name not in ANCHORS or depth > _MAX_DEPTH:
            raise PlanishError(f"passes cannot be nested on '{name}'{nearest(name, ANCHORS)}")
        nested = Nested(name, self.steps(depth + 1))
        self.expect(")")
        return nested

    def options(self) -> Iterator[tuple[str, list[str]]]:
        while not self.skip("}"):
            yield self.word("an option or '}'"), self.values() if self.skip("=") else []

    def values(self) -> list[str]:
        """Parses `a,b` or `{a,b}`. A comma before the next `key=` only separates options."""
        in_braces = self.skip("{")
        values = [] if self.tokens[-1] == "}" else [self.word("a value")]
        while self.skip(",") and self.tokens[-2] != "=":
            values.append(self.word("a value"))
        if in_braces:
            self.expect("}")
            self.skip(",")
        return values


def build_pass(name: str, options: dict[str, list[str]]) -> ModulePass:
    if (load := find_pass(name)) is None:
        raise PlanishError(f"there is no pass '{name}'{nearest(name, available_passes())}")
    try:
        kind = load()
    except ImportError as error:
        raise PlanishError(f"the pass '{name}' cannot be loaded: {error}") from error
    hints = _option_types(kind) if options else {}
    known = [name.replace("_", "-") for name in hints]
    arguments = {}
    for key, words in options.items():
        if key.replace("_", "-") not in known:
            hint = nearest(key, known) or f"; it takes {', '.join(known) or 'none'}"
            raise PlanishError(f"'{name}' has no option '{key}'{hint}")
        field = key.replace("-", "_")
        arguments[field] = _parse_option(words, hints[field], f"the option '{key}' of '{name}'")
    return _instantiate(kind, arguments)


def _option_types(kind: type[ModulePass]) -> dict[str, Any]:
    from planish.transforms.rewrite.passes import Pass

    if issubclass(kind, Pass):
        return kind.option_types()
    return {field.name: get_type_hints(kind)[field.name] for field in fields(kind) if field.init}


def _instantiate(kind: type[ModulePass], arguments: dict[str, tuple[Any, ...]]) -> ModulePass:
    from xdsl.utils.arg_spec import ArgSpec

    from planish.transforms.rewrite.passes import Pass

    try:
        pass_ = kind.from_spec(ArgSpec(kind.name, arguments))
    except ValueError as error:
        raise PlanishError(f"wrong options for '{kind.name}': {error}") from error
    if not isinstance(pass_, Pass) or not pass_.has_fixed_rules:
        return pass_
    if names := (*pass_.options.enable, *pass_.options.disable):
        from planish.transforms.rewrite.scheduler import check_names

        check_names(names)
    return pass_


def describe(steps: Sequence[ModulePass | Nested]) -> str:
    """The pipeline as `--pass-pipeline` takes it, and what each pass of passes in it runs."""
    from planish.transforms.rewrite.driver import Composite, outline

    def spelled(step: ModulePass | Nested) -> str:
        if isinstance(step, Nested):
            return f"{step.anchor}({','.join(map(spelled, step.steps))})"
        if isinstance(step, Composite):
            outlines.extend(["", f"{step.name} runs:"])
            outlines.extend(f"  {line}" for line in outline(step.steps, step.options_of_steps))
        return str(step)

    outlines: list[str] = []
    whole = spelled(Nested("builtin.module", tuple(steps)))
    return "\n".join([f"Pass Manager with {len(steps)} passes:", whole, *outlines])


def _parse_option(words: list[str], hint: Any, what: str) -> tuple[Any, ...]:
    kinds = list(_accepted_types(hint))
    if not words and bool in kinds:
        return (True,)
    if len(words) != 1 and tuple not in kinds and (words or type(None) not in kinds):
        raise PlanishError(f"{what} takes one value")
    return tuple(_value(word, kinds, what) for word in words)


def _accepted_types(hint: Any) -> Iterator[Any]:
    """The plain types and the literal values inside a type annotation."""
    yield get_origin(hint) or hint
    for argument in get_args(hint):
        yield from (argument,) if get_origin(hint) is Literal else _accepted_types(argument)


def _value(word: str, kinds: list[Any], what: str) -> Any:
    literals = {str(kind): kind for kind in kinds if isinstance(kind, str | int)}
    readers: dict[type, Callable[[str], Any]] = {
        int: int,
        float: float,
        bool: lambda text: BOOLEANS[text.lower()],
        str: str,
    }
    if word in literals:
        return literals[word]
    for kind in filter(kinds.__contains__, readers):
        with suppress(ValueError, KeyError):
            return readers[kind](word)
    wanted = [noun for kind, noun in _NOUNS.items() if kind in kinds] + list(literals)
    raise PlanishError(f"{what} must be {' or '.join(wanted) or 'set from Python'}, not '{word}'")
