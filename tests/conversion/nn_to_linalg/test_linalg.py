"""`planish optimize --target linalg`, and the commands of docs/mlir.md."""

import os
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.numpy
from xdsl.xdsl_opt_main import xDSLOptMain

import planish
from planish.dialects.inference import walk
from planish.formats import models
from planish.tools import cli, opt
from tests.helpers import paths
from tests.helpers.programs import need, need_packages
from tests.oracles.mlir_runner import command

PAGE = (paths.ROOT / "docs" / "mlir.md").read_text(encoding="utf-8")
LIGHT = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
SCRIPTS = Path(sys.executable).parent
FOR_THIS_CPU = re.findall(r"--iree-\S+", PAGE)[:3]


def save(folder, graph, **initializers):
    header = '<ir_version: 9, opset_import: ["" : 20, "acme" : 1]>'
    model = onnx.parser.parse_model(header + graph)
    for name, array in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def lower(source, output, *flags):
    return cli.main(["optimize", str(source), "--target", "linalg", "-o", str(output), *flags])


def reference(path, *inputs):
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = (port.name for port in session.get_inputs())
    return session.run(None, dict(zip(names, inputs, strict=True)))


def test_the_page_leads_to_a_module_that_agrees_with_onnx_runtime(minilm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(SCRIPTS), prepend=os.pathsep)
    Path("model.onnx").symlink_to(minilm)
    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if language == "python":
            command(sys.executable, "-c", block + "np.savez('python.npz', ids=ids, hidden=hidden)")
        elif not block.startswith("make bench"):
            subprocess.run(["sh", "-ec", block], check=True, stdout=subprocess.DEVNULL)
    short, (ids, hidden) = np.array([[101, 7592, 2088, 102]]), np.load("python.npz").values()
    runs = (np.load("hidden.npy"), short), (np.load("slim.npy"), short), (hidden, ids)
    for got, given in runs:
        (wanted,) = reference(minilm, given, np.sign(given), np.zeros_like(given))
        assert np.linalg.norm(got - wanted) < 1e-4 * np.linalg.norm(wanted)
    assert Path("slim.vmfb").stat().st_size < 2e6
    command(need("mlir-opt-22", "mlir-opt"), "plain.mlir", "--emit-bytecode", "-o", os.devnull)


def test_unsigned_and_boolean_tensors_cross_irees_interface(tmp_path):
    need_packages("iree")
    source = save(
        tmp_path,
        """main (uint8[n] x, uint8[m] y, bool[n] keep) => (uint8[k] z, bool[k] less) {
          larger = Max (x, y)
          z = Where (keep, larger, x)
          less = Less (x, y)
        }""",
    )
    assert lower(source, tmp_path / "model.mlir") == 0
    compiled = tmp_path / "model.vmfb"
    command(SCRIPTS / "iree-compile", tmp_path / "model.mlir", "-o", compiled, *FOR_THIS_CPU)
    for x, y in (([200, 3, 90], [100]), ([130], [255, 0]), ([1, 250], [128, 127])):
        inputs = np.uint8(x), np.uint8(y), np.arange(len(x)) != 1
        files = [tmp_path / f"{name}.npy" for name in ("x", "y", "keep", "z", "less")]
        for file, array in zip(files, inputs, strict=False):
            np.save(file, array)
        flags = [f"--{'input' if i < 3 else 'output'}=@{file}" for i, file in enumerate(files)]
        command(SCRIPTS / "iree-run-module", f"--module={compiled}", "--function=main", *flags)
        for file, wanted in zip(files[3:], reference(source, *inputs), strict=True):
            np.testing.assert_array_equal(np.load(file), wanted, strict=True)


def test_names_stay_as_attributes(tmp_path):
    source = save(
        tmp_path,
        """graph (float["the batch", 3] "in\\"put", float[3] bias) => (float[rows, 3] sum) {
          sum = Add ("in\\"put", bias)
        }""",
        bias=np.float32([1, 2, 3]),
    )
    assert lower(source, tmp_path / "model.mlir") == 0
    text = command(need("mlir-opt-22", "mlir-opt"), tmp_path / "model.mlir")
    assert "nn." not in text
    assert '@main(%arg0: tensor<?x3xf32> {planish.dims = ["the batch", "3"], ' in text
    assert 'planish.name = "in\\22put"' in text
    assert "planish.default = dense<[1.000000e+00, 2.000000e+00, 3.000000e+00]>" in text
    assert '{planish.dims = ["rows", "3"], planish.name = "sum"}' in text


def test_the_pass_alone_inlines_local_functions(tmp_path):
    source = save(
        tmp_path,
        """main (float[n] x) => (float[n] y) { y = acme.Twice (x) }
        <domain: "acme", opset_import: ["" : 20]> Twice (a) => (b) { b = Add (a, a) }""",
    )
    output = tmp_path / "model.mlir"
    assert opt.main([str(source), "-p", "convert-nn-to-linalg", "-o", str(output)]) == 0
    assert "arith.addf" in output.read_text()
    assert "nn." not in output.read_text()


def test_the_only_function_becomes_main(tmp_path):
    source = tmp_path / "model.mlir"
    source.write_text(
        "func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> { return %x : tensor<2xf32> }"
    )
    assert lower(source, source) == 0
    assert "func.func @main(" in source.read_text()


def test_one_error_lists_every_op_without_a_lowering(tmp_path, capsys):
    source = save(
        tmp_path,
        """main (float[4] x, string[2] s) => (float[4] y, float[n] kinds, string[4] t) {
          ["/mystery"] y = acme.Mystery (x)
          ["/found"] kinds = Unique (x)
          ["/joined"] t = Concat <axis = 0> (s, s)
        }""",
    )
    assert lower(source, tmp_path / "model.mlir", "--weights", "parameters") == 1
    error = capsys.readouterr().err
    assert error.count("error:") == 1
    assert all(f"'{name}'" in error for name in ("/mystery", "/found", "/joined"))
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target", "linalg", "-o", "out.onnx"], "name a .mlir file"),
        (["--target", "linalg", "-o", "out.mlir", "--opset", "17"], "--opset is for ONNX"),
        (["--weights", "parameters", "-o", "out.onnx"], "only to --target linalg"),
    ],
)
def test_flags_that_do_not_go_together(flags, cause, capsys):
    assert cli.main(["optimize", "unread.onnx", *flags]) == 1
    assert cause in capsys.readouterr().err


def test_the_function_says_that_it_returns_no_mlir():
    with pytest.raises(planish.PlanishError, match="cannot be returned as ONNX"):
        planish.optimize("unread.onnx", target="linalg")


LAYER = "main (float[n, 2048] x) => (float[n, m] y) { y = MatMul (x, w) }"


def test_blobs_are_streamed(tmp_path):
    weights = np.random.default_rng(0).random((2048, 6144), np.float32)
    source, output = save(tmp_path, LAYER, w=weights), tmp_path / "model.mlir"
    assert lower(source, output) == 0  # which also imports all that it needs
    tracemalloc.start()
    try:
        assert lower(source, output) == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < weights.nbytes
    panels = weights.reshape(2048, -1, 16).swapaxes(0, 1)
    assert f'w: "0x40000000{panels.tobytes().hex()}"' in output.read_text()


def test_parameters_are_a_safetensors_file(tmp_path):
    weights = np.random.default_rng(0).random((2048, 2), np.float32)
    source = save(tmp_path, LAYER, w=weights)
    assert lower(source, tmp_path / "model.mlir", "--weights", "parameters") == 0
    stored = safetensors.numpy.load_file(tmp_path / "model.mlir.safetensors")
    np.testing.assert_array_equal(stored["w"], weights)
    assert '#flow.parameter.named<"model"::"w">' in (tmp_path / "model.mlir").read_text()


def test_stock_xdsl_opt_prints_the_blobs(tmp_path):
    source, output = tmp_path / "in.mlir", tmp_path / "out.mlir"
    source.write_text("""func.func @main(%x: tensor<?x101xf32, ["n"]>) -> tensor<?x101xf32> {
      %w = nn.constant dense<2.0> : tensor<101xf32>
      %y = nn.fmod %x, %w : tensor<?x101xf32, ["n"]>
      %z = nn.softmax %y : tensor<?x101xf32>
      func.return %z : tensor<?x101xf32>
    }""")
    xDSLOptMain(args=[str(source), "-p", "convert-nn-to-linalg", "-o", str(output)]).run()
    assert f'"0x40000000{"00000040" * 101}"' in command(need("mlir-opt-22", "mlir-opt"), output)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bvlc_alexnet", "shufflenet", "squeezenet"])
def test_classic_networks_lower_to_what_both_tools_read(name, tmp_path):
    output = tmp_path / "model.mlir"
    arguments = [str(LIGHT / f"light_{name}.onnx"), "-p", "convert-nn-to-linalg", "-o", str(output)]
    assert opt.main(arguments) == 0
    command(need("mlir-opt-22", "mlir-opt"), output)
    dialects = {op.dialect_name() for op in walk(models.load(output))}
    assert dialects <= {"func", "arith", "math", "tensor", "linalg", "scf"}
