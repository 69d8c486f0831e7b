"""Each bad file gets one line that names it and the cause, and the output stays as it was."""

import io
import pickle
import zipfile

import onnx
import pytest
from onnx import TensorProto

from tests.formats.onnx.models import optimize, parse, returning, save_external, weighted


@pytest.fixture
def refused(tmp_path, capsys):
    def check(model, cause):
        path, output = tmp_path / "in" / "model.onnx", tmp_path / "out.onnx"
        path.parent.mkdir(exist_ok=True)
        if model is not None:
            path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        output.write_bytes(b"old")
        assert optimize(path, output) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith(f"{path}: error: ")
        assert cause in line
        assert output.read_bytes() == b"old"

    return check


def checkpoint():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("archive/data.pkl"), pickle.dumps({}))
    return buffer.getvalue()


def graph(nodes, rest=""):
    return parse(f"g (float[2] x) => (float[2] y) {{ {nodes} }} {rest}", imports='"local": 1')


def function(name, nodes):
    return f'<domain: "local", opset_import: ["": 18, "local": 1]> {name} (x) => (y) {{ {nodes} }}'


def call_chain(length, body):
    """Each function's `body` calls the next one."""
    chain = [function(f"F{i}", body.replace("Next", f"local.F{i + 1}")) for i in range(length)]
    return graph("y = local.F0(x)", " ".join([*chain, function(f"F{length}", "y = Neg(x)")]))


def nested_ifs(depth):
    body = "y0 = Neg(x)"
    for i in range(depth):
        other = f"else_branch = e () => (w{i}) {{ w{i} = Abs(x) }}"
        body = f"y{i + 1} = If(c) <then_branch = t () => (y{i}) {{ {body} }}, {other}>"
    return parse(f"g (float[2] x, bool c) => (float[2] y{depth}) {{ {body} }}")


def constant(**fields):
    model = returning(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields))
    model.graph.output[0].ClearField("type")
    return model


WHOLE = weighted().SerializeToString()

BAD = {
    "the file is empty": b"",
    "is cut short": WHOLE[: len(WHOLE) // 2],
    "it imports no opset": onnx.ModelProto(graph=weighted().graph),
    "it has no graph": WHOLE[:2],
    "does not start a field": bytes(1000),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n",
    "a web page": b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "zip archive, such as a PyTorch checkpoint": checkpoint(),
    "pickle, such as a PyTorch checkpoint": pickle.dumps({"weight": [1.0]}, 2),
    "safetensors": b'\x07\0\0\0\0\0\0\0{"a":1}',
    "name it .onnxtxt": onnx.printer.to_text(graph("y = Neg(x)")).encode(),
    "a cycle through": graph("a = Add(x, y)  y = Neg(a)"),
    "uses 'hiden', which is not defined; did you mean 'hidden'": graph(
        "hidden = Neg(x) y = Abs(hiden)"
    ),
    "an output uses 'y'": graph("z = Neg(x)"),
    "'y' is defined twice": graph("y = Neg(x)  y = Abs(x)"),
    "'x' is defined twice": graph("x = Constant<value_float = 1.0>()  y = Abs(x)"),
    r"uses 'a\nb'": graph('y = Neg("a\nb")'),
    "do not broadcast": graph("c = Constant<value_floats = [1.0, 2.0, 3.0]>()  y = Add(x, c)"),
    "shapes [2] and [3] do not broadcast": graph("""
        k = Constant<value_floats = [1.0, 2.0, 3.0]>()  one = Constant<value_float = 1.0>()
        never = Less(one, one)
        v = If(never) <then_branch = t () => (p) { p = Neg(k) },
                       else_branch = e () => (q) { q = Neg(x) }>
        w = Abs(v)  y = Add(w, k)"""),
    "function 'F' calls itself": graph("y = local.F(x)", function("F", "y = local.F(x)")),
    "calls itself through": graph(
        "y = local.F(x)", function("F", "y = local.G(x)") + function("G", "y = local.F(x)")
    ),
    "function 'F' is defined twice": graph(
        "y = local.F(x)", function("F", "y = Neg(x)") + function("F", "y = Abs(x)")
    ),
    "more inputs or outputs than its": graph("y = local.F(x, x)", function("F", "y = Neg(x)")),
    "past the limit of 1,000,000": call_chain(40, "a = Next(x)  y = Next(a)"),
    "nested more than 50 deep": call_chain(2000, "y = Next(x)"),
    "subgraphs are nested more than 30 deep": nested_ifs(31),
    "rank 65, past the limit of 64": parse(f"g (float[{'1,' * 64}1] x) => (x) {{}}"),
    "past the limit of 2^48 elements": parse(f"g (float[{2**40},{2**40}] x) => (x) {{}}"),
    "does not fit its shape [1099511627776]": constant(dims=[2**40], raw_data=bytes(4)),
    "does not fit its shape [9]": constant(dims=[9], raw_data=bytes(4000)),
    "a negative size": constant(dims=[-1], float_data=[1]),
    "is not UTF-8": graph("name = Neg(x)  y = Abs(name)")
    .SerializeToString()
    .replace(b"name", b"n\xe9me"),
    "newer than the installed onnx": parse("g (float x) => (float y) { y = Neg(x) }", 999),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_model_is_refused(cause, refused):
    refused(BAD[cause], cause)


def test_a_missing_file_is_refused(refused):
    refused(None, "cannot read: No such file")


@pytest.mark.parametrize(
    "model", [nested_ifs(30), call_chain(49, "y = Next(x)")], ids=["if", "call"]
)
def test_a_model_at_the_limit_works(model, tmp_path):
    onnx.save(model, path := tmp_path / "model.onnx")
    assert optimize(path, path) == 0
    onnx.checker.check_model(path)


def test_nested_loops_that_change_rank_are_read_in_bounded_time(tmp_path):
    body = "w0 = Unsqueeze(v0, axes)"
    for i in range(25):
        step = f"b (int64 i{i}, bool c{i}, float[] v{i}) => (bool c{i}, float[] w{i}) {{ {body} }}"
        body = f'w{i + 1} = Loop(n, "", x) <body = {step}>'
    model = parse(f"g (float[2] x, int64 n) => (w25) <int64[1] axes = {{0}}> {{ {body} }}")
    onnx.save(model, path := tmp_path / "model.onnx")
    assert optimize(path, path) == 0


@pytest.fixture
def external(tmp_path):
    (tmp_path / "in").mkdir()
    return save_external(weighted(), tmp_path / "in" / "model.onnx")


def test_missing_data_is_refused(external, refused):
    external.with_name("weights.bin").unlink()
    refused(None, f"there is no file {external.with_name('weights.bin')}")


def test_short_data_is_refused(external, refused):
    external.with_name("weights.bin").write_bytes(bytes(5000))
    refused(None, "weights.bin is too short for tensor 'b': 5000 bytes, not 8192")


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "linked folder"])
def test_data_outside_the_folder_is_refused(way, external, refused, tmp_path):
    outside = external.with_name("weights.bin").rename(tmp_path / "weights.bin")
    external.with_name("link").symlink_to(outside)
    external.with_name("folder").symlink_to(tmp_path)
    locations = {"parent": "../weights.bin", "absolute": str(outside), "link": "link"}
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = locations.get(way, "folder/weights.bin")
    refused(model, "lies outside the model's folder")
