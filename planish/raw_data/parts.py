"""The parts of a model, and which of them feed which, as their ports show."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from planish.analysis.decoder_ports import DecoderPorts
from planish.checking.inputs.generation import is_branch
from planish.conversion import frontends
from planish.dialects import dims
from planish.dialects.cache_ports import LENGTH_AXIS, PAST, PRESENT
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type
from planish.execution.loaded_model import LoadedModel
from planish.quantization.own_text import causal_with_cache
from planish.support.errors import PlanishError


@dataclass(eq=False)
class ChainPart:
    model: LoadedModel

    @cached_property
    def required(self) -> set[str]:
        return {port.name for port in self.model.inputs if port.default is None}

    @cached_property
    def _any_ports(self) -> DecoderPorts | None:
        ports = DecoderPorts.find(self.model.inputs, self.model.outputs)
        return ports if ports and all(is_tensor_type(p.value.type) for p in ports.others) else None

    @cached_property
    def ports(self) -> DecoderPorts | None:
        """Those of a decoder that scores tokens, and whose cache may grow."""
        if not (ports := self._any_ports):
            return None
        lengths = (facts(past.value).dims[LENGTH_AXIS] for past, _ in ports.caches)
        is_open = not isinstance(length := facts(ports.tokens.value).dims[1], int)
        grows = not all(isinstance(n, int) for n in lengths)
        is_fit = grows and (is_open or length == 1) if ports.caches else is_open
        return ports if is_fit else None

    @cached_property
    def states(self) -> Port | None:
        """The input for what an encoder gives."""
        return _states(self.ports) if self.ports else None

    @cached_property
    def length(self) -> int | None:
        """That of the text, if a decoder after an encoder fixes it and has no cache."""
        if not (ports := self._any_ports) or ports.caches or not _states(ports):
            return None
        return length if isinstance(length := facts(ports.tokens.value).dims[1], int) else None

    @property
    def names_an_encoder(self) -> bool:
        return (ports := self._any_ports) is not None and any(
            "encoder" in p.name for p in ports.others
        )

    @property
    def is_padded(self) -> bool:
        """Whether it fixes a batch, whose shorter texts it cannot go on with."""
        return self.ports is not None and isinstance(n := self.ports.batch, int) and n > 1

    def sizes_fixed_in(self, new: "ChainPart") -> dict[str, int]:
        """The open sizes of the inputs that are numbers in `new`, by their names."""
        old, later = (
            {p.name: facts(p.value).dims for p in x.model.inputs if p.rank} for x in (self, new)
        )
        sizes = dict[str, int]()
        for name in old.keys() & later.keys():
            pairs = [x for x in zip(old[name], later[name], strict=False) if x[0] != x[1]]
            fixed = {
                dims.label(a): b for a, b in pairs if isinstance(b, int) and not isinstance(a, int)
            }
            sizes |= fixed if len(fixed) == len(pairs) else {}  # else its axes were moved
        return sizes

    @cached_property
    def pasts(self) -> set[str]:
        return {name.removeprefix(PAST) for name in self.required if name.startswith(PAST)}

    @cached_property
    def presents(self) -> set[str]:
        names = (port.name for port in self.model.outputs)
        return {name.removeprefix(PRESENT) for name in names if name.startswith(PRESENT)}

    @property
    def has_branch(self) -> bool:
        return self.ports is not None and any(map(is_branch, self.ports.others))

    @property
    def takes_one_token(self) -> bool:
        return self.ports is not None and facts(self.ports.tokens.value).dims[1] == 1

    @property
    def lacks_cache(self) -> bool:
        """Whether it takes a cache that only another part gives."""
        return self.ports is not None and any(p.name.startswith(PAST) for p in self.ports.others)

    @property
    def only_continues(self) -> bool:
        if not self.ports or not self.ports.caches:
            return False
        lengths = (facts(p.value).shape or () for p in (self.ports.tokens, self.ports.logits))
        is_single = any(len(each) > 1 and str(each[1]) == "1" for each in lengths)
        return is_single or self.lacks_cache

    def starts(self, later: "ChainPart") -> bool:
        is_first = self.ports is not None and not self.pasts and later.only_continues
        return is_first and bool(later.pasts) and later.pasts <= self.presents

    def encodes(self, states: Port) -> bool:
        first, wanted = self.model.outputs[0], facts(states.value).dims
        if self.states or self.pasts or self.presents or not is_tensor_type(first.value.type):
            return False
        return first.rank == 3 and not dims.differ(facts(first.value).dims[2], wanted[2])


def _states(ports: DecoderPorts) -> Port | None:
    return next((p for p in ports.others if p.rank == 3 and facts(p.value).dtype.is_float), None)


class Route(NamedTuple):
    """The parts that together turn a sample into text."""

    encoder: ChainPart | None
    first: ChainPart
    later: ChainPart
    """It takes the steps after the first. It may be `first` again."""

    @property
    def entry(self) -> ChainPart:
        return self.encoder or self.first


def names_of(parts: Iterable[ChainPart | None]) -> list[str]:
    return list(dict.fromkeys(p.model.path.name for p in parts if p and p.model.path))


@dataclass
class ChainParts:
    paths: Sequence[Path] | None
    """The models that may work together. By default they are all those in a model's folder."""
    _opened: dict[Path, ChainPart] = field(default_factory=dict)

    def at(self, path: Path) -> ChainPart:
        if path not in self._opened:
            self._opened[path] = ChainPart(LoadedModel.open(path, frontends.load))
        return self._opened[path]

    def beside(self, path: Path) -> Iterator[ChainPart]:
        """Names only break ties, so that variants such as those in 16 bits stay together."""
        paths = sorted(path.parent.glob("*.onnx")) if self.paths is None else self.paths
        others = (other for other in paths if other.parent == path.parent and other != path)
        ranked = sorted(others, key=lambda x: -SequenceMatcher(None, path.name, x.name).ratio())
        for other in ranked:
            with suppress(PlanishError):  # a file that happens to lie there may be damaged
                yield self.at(other)

    def route_through(self, path: Path) -> Route | None:
        """None unless the part is a decoder, and all that it needs is there."""
        first = later = part = self.at(path)
        if part.ports is None:
            return None
        if part.only_continues:
            first = next((x for x in self.beside(path) if x.starts(part)), part)
        elif part.presents and not part.pasts:
            later = next(filter(part.starts, self.beside(path)), part)
        if states := first.states:
            encoder = next((x for x in self.beside(path) if x.encodes(states)), None)
            return Route(encoder, first, later) if encoder else None
        if first.lacks_cache:
            return None
        if later.ports and later.ports.caches:
            return Route(None, first, later)
        cached = causal_with_cache(part.model)
        return Route(None, *[ChainPart(cached)] * 2) if cached else None

    def replaced(self, part: ChainPart, results: Mapping[Path, Path]) -> ChainPart:
        return self.at(results[path]) if (path := part.model.path) and path in results else part
