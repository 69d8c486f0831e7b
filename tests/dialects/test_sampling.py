"""The NumPy semantics and the decompositions of sampling ops, against ONNX Runtime."""

from itertools import product

import numpy as np
import pytest

import planish
from planish.dialects import model
from planish.execution.interpreter import Interpreter
from planish.formats.onnx.reader import read_model
from tests.helpers.conformance import run_in_runtime
from tests.helpers.onnx_text import parsed

pytestmark = pytest.mark.slow

MODES = product(("linear", "nearest", "cubic"), ("zeros", "border", "reflection"), (0, 1))
POOLS = product(("avg", "max"), (0, 2), ("half_pixel", "output_half_pixel"))
BOXES = np.sort(np.random.default_rng(1).normal(1.5, 1.5, (12, 4))).astype(np.float32)
CASES = [
    *(
        (f'GridSample <mode = "{m}", padding_mode = "{p}", align_corners = {a}>', shapes)
        for m, p, a in MODES
        for shapes in ([(2, 2, 3, 5), (2, 4, 4, 2)], [(1, 1, 2, 2), (1, 3, 3, 2)])
    ),
    ('GridSample <padding_mode = "reflection">', [(1, 2, 2, 3, 4), (1, 2, 2, 2, 3)]),
    *(
        (
            f'RoiAlign <mode = "{m}", sampling_ratio = {r}, coordinate_transformation_mode = "{c}",'
            " output_height = 2, spatial_scale = 2.0>",
            [(2, 2, 6, 7), BOXES, np.arange(12) % 2],
        )
        for m, r, c in POOLS
    ),
    *(
        (f"AffineGrid <align_corners = {a}>", [(2, 3, 4), np.array([2, 1, 2, 3, 4])])
        for a in (0, 1)
    ),
    *(
        (f"NonMaxSuppression <center_point_box = {c}>", [(2, 40, 4), (2, 3, 40), *limits])
        for c in (0, 1)
        for limits in ([np.array([9])], [np.array([50]), *np.float32([[0.3], [-0.5]])])
    ),
    *(
        (f"DFT <inverse = {i}, onesided = {o}>", [(2, 7, parts), *length])
        for i, o, parts in ((0, 0, 1), (0, 0, 2), (0, 1, 1), (1, 0, 2))
        for length in ([], [np.array(4)], [np.array(9)])
    ),
    *(
        ("DFT <inverse = 1, onesided = 1>", [(2, 7, 2), *length])
        for length in ([], [np.array(12)], [np.array(13)])
    ),
]


@pytest.mark.parametrize(("node", "operands"), CASES, ids=[node for node, _ in CASES])
def test_they_agree(node, operands, tmp_path):
    random = np.random.default_rng(0)
    feeds = [
        random.normal(0, 1.5, x).astype(np.float32) if isinstance(x, tuple) else x for x in operands
    ]
    ports = (
        f"{'float' if x.dtype.kind == 'f' else 'int64'}{list(x.shape) or ''} x{i}"
        for i, x in enumerate(feeds)
    )
    op_type, names = node.split()[0], ", ".join(f"x{i}" for i in range(len(feeds)))
    result = "int64" if op_type == "NonMaxSuppression" else "float"
    proto = parsed(f"({', '.join(ports)}) => ({result}[] y)", f"y = {node} ({names})", opset=20)
    (wanted,) = run_in_runtime(proto, feeds)
    (computed,) = Interpreter().run(model.main_function(read_model(proto)), feeds)
    np.testing.assert_allclose(computed, wanted, atol=1e-4)
    fixed = {f"x{i}": x for i, x in enumerate(feeds) if x.dtype.kind == "i"}
    (profile := tmp_path / "profile.toml").write_text(f'without_ops = ["{op_type}"]')
    fitted = planish.optimize(proto, target=profile, freeze=fixed)
    assert op_type not in {each.op_type for each in fitted.graph.node}
    floats = [x for x in feeds if x.dtype.kind == "f"]
    np.testing.assert_allclose(run_in_runtime(fitted, floats)[0], wanted, atol=1e-4)
