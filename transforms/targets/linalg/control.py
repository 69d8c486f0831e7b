"""Lowers control flow to `scf`. The ops inside the regions are lowered afterwards, in place."""

from xdsl.dialects import scf
from xdsl.ir import Region, SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts, set_facts
from planish.dialects.op import draft
from planish.dialects.ops.control import terminator
from planish.transforms.targets.linalg import values
from planish.transforms.targets.linalg.base import Lowering
from planish.transforms.targets.linalg.scalars import filling


class LowerIf(Lowering):
    roots = (nn.If,)

    @classmethod
    def why_unsupported(cls, op: nn.If) -> str | None:
        ranks = {tuple(len(facts(v).shape or ()) for v in terminator(r).values) for r in op.regions}
        return None if len(ranks) == 1 else "its branches give different ranks"

    def lower(self, op: nn.If) -> list[SSAValue]:
        pairs = zip(*(terminator(region).values for region in op.regions), strict=True)
        tensors = [nn.either(facts(a), facts(b)) for a, b in pairs]
        branches = []
        for region in op.regions:
            last = terminator(region)
            yielded = zip(last.values, tensors, strict=True)
            block = region.detach_block(0)
            block.erase_op(last)
            with filling(block):
                draft(scf.YieldOp(*(values.with_shape(x, t.dims) for x, t in yielded)))
            branches.append(Region(block))
        types = [values.plain_type(tensor.dtype, tensor.dims) for tensor in tensors]
        draft(
            new := scf.IfOp(
                values.only_element(op.condition).value, types, branches[0], branches[1]
            )
        )
        for result, tensor in zip(new.results, tensors, strict=True):
            set_facts(result, tensor)
        return list(new.results)


RULES = (LowerIf,)
