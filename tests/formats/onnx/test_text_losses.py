"""What `.onnxtxt` cannot hold is never dropped in silence."""

import onnx

from tests.helpers.onnx_text import parsed


def convert(planish_opt, model, folder, status=0):
    onnx.save(model, folder / "m.onnx")
    return planish_opt(folder / "m.onnx", "-o", folder / "m.onnxtxt", status=status).err


def test_descriptions_are_named(planish_opt, tmp_path):
    model = parsed("(float[2] x) => (float[2] y)", "y = Neg(x)")
    model.doc_string = "The text holds this one."
    assert not convert(planish_opt, model, tmp_path)
    model.graph.node[0].doc_string = "But not this one."
    model.graph.input[0].type.denotation = "TENSOR"
    said = convert(planish_opt, model, tmp_path)
    assert "leaves out the graph's doc strings and denotations" in said


def test_a_quantization_annotation_is_refused(planish_opt, tmp_path):
    model = parsed("(float[2] x) => (float[2] y)", "y = Neg(x)", "float scale = {0.5}")
    annotation = model.graph.quantization_annotation.add(tensor_name="y")
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="scale")
    assert "cannot hold quantization annotations" in convert(planish_opt, model, tmp_path, 1)
    assert not (tmp_path / "m.onnxtxt").exists()
