"""What users stored with a release still opens, whole.

`stored/1` is as the first release wrote it, and `stored/2` has what the second spells differently.
Never edit those files: when a format grows, add a folder.
"""

import onnx
import pytest

import planish
from planish.formats import models
from tests.helpers.fitting import normal, op_types, parse, run
from tests.helpers.paths import ROOT

STORED = ROOT / "tests" / "stored"


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", sorted(STORED.glob("*/*.mlir")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_textual_ir(text):
    original = STORED / "originals" / f"{text.stem}.onnx"
    opened, fresh = (models.to_proto(models.load(path)) for path in (text, original))
    for output in (*opened.graph.output, *fresh.graph.output):
        output.type.tensor_type.ClearField("shape")  # more is inferred once an op is not opaque
    assert opened == fresh
    assert planish.check(onnx.load(original), planish.optimize(text)).verdict == "same"


@pytest.mark.parametrize(
    ("release", "opset", "types"), [("1", 13, {"Conv", "Relu"}), ("2", 17, {"Pad", "Conv", "Relu"})]
)
def test_profiles(release, opset, types):
    body = "c = Conv <pads = [0, 0, 1, 1]> (x, w) y = Relu (c)"
    model = parse(f"(float[1,2,4,4] x) => (float[1,2,4,4] y) {{ {body} }}", w=normal(2, 2, 2, 2))
    fitted = planish.optimize(model, target=str(STORED / release / "device.toml"))
    assert (fitted.opset_import[0].version, set(op_types(fitted))) == (opset, types)
    assert run(fitted, x := normal(1, 2, 4, 4))[0] == pytest.approx(run(model, x)[0], abs=1e-5)
