"""The inputs and outputs of a decoder, by what the library gives and takes."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from planish.analysis.decoder_ports import DecoderPorts
from planish.dialects import nn
from planish.dialects.cache_ports import is_named_as_padding
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.support.errors import PlanishError, first_few

KINDS = ("key", "value")


def refusal(cause: str) -> PlanishError:
    return PlanishError(f"onnxruntime-genai cannot run this model: {cause}")


def in_each_branch(output: SSAValue) -> list[SSAValue]:
    """What gives an output. A quantised model has one branch for a token, and one for the rest."""
    if not isinstance(op := output.owner, nn.If):
        return [output]
    return [nn.terminator(region).values[op.results.index(output)] for region in op.regions]


class GenaiPorts(DecoderPorts):
    @staticmethod
    def of(inputs: Sequence[Port], outputs: Sequence[Port]) -> "GenaiPorts":
        if (ports := GenaiPorts.find(inputs, outputs)) is None:
            raise refusal("it must take tokens as [batch, length], and give logits")
        unknown = [p for p in (ports.mask, ports.positions) if p and facts(p.value).dtype.is_float]
        if ports.mask and ports.mask not in unknown and not is_named_as_padding(ports.mask.name):
            unknown.append(ports.mask)
        if listed := [f"'{port.name}'" for port in (*unknown, *ports.others)]:
            given = "tokens, a padding mask, positions, and past keys and values"
            raise refusal(f"it takes {first_few(listed, 3)}, but the library gives only {given}")
        if len(ports.caches) % 2:
            raise refusal("its cache does not have keys and values for each layer")
        return ports

    @property
    def head_shape(self) -> tuple[int, int]:
        """The number of heads in the cache and their size, which all layers share."""
        shapes = {facts(past.value).dims[1::2] for past, _ in self.caches}
        match list(shapes):
            case [(int(heads), int(depth))]:
                return heads, depth
        raise refusal("all keys and values must have one fixed number and size of heads")

    @property
    def vocabulary(self) -> int:
        if not isinstance(size := (facts(self.logits.value).shape or (None,))[-1], int):
            raise refusal(f"the last axis of '{self.logits.name}' has no fixed size")
        return size
