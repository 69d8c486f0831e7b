"""For a runtime that takes an If only where its branches agree."""

from operator import sub

from xdsl.ir import Region, SSAValue

from planish.analysis.constants import is_constant
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import walk
from planish.transforms.decompositions.base import Workaround
from planish.transforms.decompositions.open_sizes import as_data
from planish.transforms.rewrite.rule import EXACT, Outcome, Replace
from planish.transforms.toolkit.build import Value, number, tensor
from planish.transforms.toolkit.loops import region
from planish.transforms.toolkit.regions import inlined, narrowed
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import function_inputs, shape_value


def branch_pairs(op: nn.If) -> list[tuple[SSAValue, SSAValue]]:
    return list(zip(*(nn.terminator(each).values for each in op.regions), strict=True))


def empty_constant_results(op: nn.If) -> list[SSAValue]:
    yielded = (value for region in op.regions for value in nn.terminator(region).values)
    return [value for value in yielded if is_constant(value) and tensor(value).size == 0]


class FlattenCondition(Workaround):
    """if(c) -> if(reshape(c, [1]))"""

    numerics = EXACT
    roots = (nn.If,)
    lifts = ("flat_condition",)

    def decompose(self, op: nn.If) -> Outcome:
        regions = [narrowed(each, range(len(op.results))) for each in op.regions]
        return op.with_inputs(nn.Reshape(op.condition, [1]), regions=regions)


class PadBranchesAlike(Workaround):
    """if(c) {a} {b} -> if(c) {pad(a)} {pad(b)} of one shape, and a gather of the real part"""

    numerics = EXACT
    roots = (nn.If,)
    lifts = ("equal_branch_shapes",)

    def decompose(self, op: nn.If) -> Outcome:
        pairs = [(tensor(a), tensor(b)) for a, b in branch_pairs(op)]
        if any(a.shape is None or b.shape is None or a.rank != b.rank for a, b in pairs):
            return None
        captured = (v for inner in walk(op) for v in inner.operands if not op.is_ancestor(v.owner))
        near = (*function_inputs(op.condition), *dict.fromkeys(captured))
        shapes = [tuple(map(_room_for, a.dims, b.dims)) for a, b in pairs]

        def grown(value: SSAValue, shape: Shape) -> Value:
            added = [0] * len(shape) + list(map(sub, shape, tensor(value).dims))
            return nn.Pad(value, shape_value(added, *near)) if any(added) else value

        def branch(own: Region) -> Region:
            return region(lambda: list(map(grown, inlined(own), shapes)))

        new = op.with_inputs(op.condition, regions=[branch(each) for each in op.regions])
        condition, results = reshaped(op.condition, ()), list[Value](new.results)
        for index, (a, b) in enumerate(pairs):
            for axis in (axis for axis in range(a.rank) if a.dims[axis] != b.dims[axis]):
                sizes = (shape_value([each.dims[axis]], *near) for each in (a, b))
                count = nn.Where(condition, *(as_data(reshaped(size, ())) for size in sizes))
                results[index] = nn.Gather(results[index], nn.Range(0, count, 1), axis=axis)
        return results


def _room_for(a: Dim, b: Dim) -> Dim:
    """A sum is longer than it need be, but a runtime can subtract either part from it."""
    return b if dims.at_most(a, b) else a if dims.at_most(b, a) else a + b


class FillEmptyResults(Workaround):
    """An empty constant that a branch gives -> a broadcast to its shape, which keeps its rank"""

    numerics = EXACT
    roots = (nn.If,)
    lifts = ("no_empty_constant",)

    def decompose(self, op: nn.If) -> Outcome:
        empty = empty_constant_results(op)[0]
        if not isinstance(empty.owner, nn.Constant) or tensor(empty).dtype.kind not in "biuf":
            return None
        filled = nn.Broadcast(number(0, empty), shape_value(tensor(empty).dims))
        filled.pin()  # or it would be folded again
        return Replace({empty: filled}, before=empty.owner)
