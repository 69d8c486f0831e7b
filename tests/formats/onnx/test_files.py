"""External data, links and pipes, and what a failure while writing leaves behind."""

import os
import resource
import shutil
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from planish.formats.onnx import files
from tests.formats.onnx.models import (
    answer,
    op_types,
    optimize,
    parse,
    returning,
    run,
    save_external,
    weighted,
)

EXTERNAL = "--save-as-external-data"


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_flag_writes_a_data_file_that_moves_with_the_model(tmp_path):
    onnx.save(weighted(), tmp_path / "my modèle.ONNX")
    (folder := tmp_path / "dossier é").mkdir()
    assert optimize(tmp_path / "my modèle.ONNX", folder / "petit é.onnx", EXTERNAL) == 0
    folder = folder.rename(tmp_path / "moved")
    assert sorted(listing(folder)) == ["petit é.onnx", "petit é.onnx.data"]
    assert (folder / "petit é.onnx").stat().st_size < 1000
    assert answer(folder / "petit é.onnx") == answer(onnx.load(folder / "petit é.onnx"))
    assert answer(folder / "petit é.onnx") == answer(weighted())


def test_a_model_above_the_limit_gets_a_data_file(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_MESSAGE", 5000)
    onnx.save(weighted(), path := tmp_path / "model.onnx")
    assert optimize(path, path) == 0
    assert sorted(listing(tmp_path)) == ["model.onnx", "model.onnx.data"]
    assert answer(path) == answer(weighted())


@pytest.mark.parametrize("flags", [[], ["--disable=nn-inline-functions"], [EXTERNAL]])
def test_external_data_is_found_in_subgraphs_attributes_and_functions(flags, tmp_path):
    model = parse(
        """g (float[400] x, bool c) => (float[400] y) {
          s = Add(x, k)  f = local.F(s)
          y = If(c) <then_branch = t () => (float[400] a) { a = Mul(f, inner) },
                     else_branch = e () => (float[400] b) { b = Neg(f) }> }
        <domain: "local", opset_import: ["": 18]> F (v) => (r) { r = Sub(v, k) }""",
        imports='"local": 1',
    )
    data = np.random.default_rng(0).standard_normal((4, 400), np.float32)
    model.graph.node[2].attribute[0].g.initializer.append(numpy_helper.from_array(data[0], "inner"))
    for owner, row in ((model.graph, data[1]), (model.functions[0], data[2])):
        value = numpy_helper.from_array(row)
        owner.node.insert(0, helper.make_node("Constant", [], ["k"], value=value))
    path = save_external(model, tmp_path / "model.onnx", convert_attribute=True)
    assert path.stat().st_size < 1000
    assert optimize(path, tmp_path / "out.onnx", *flags) == 0
    path.with_name("weights.bin").unlink()
    feeds = {"x": data[3], "c": np.array(True)}
    np.testing.assert_allclose(run(tmp_path / "out.onnx", **feeds), run(model, **feeds), atol=1e-5)


def test_a_hugging_face_cache_is_read_and_its_blobs_are_never_written(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    model = save_external(weighted(), snapshot / "model.onnx", "model.onnx.data")
    for index, path in enumerate(list(snapshot.iterdir())):
        path.rename(blobs / str(index))
        path.symlink_to(f"../../blobs/{index}")
    before = listing(blobs)
    assert optimize(model, model, EXTERNAL) == 0
    assert listing(blobs) == before
    assert answer(model) == answer(weighted())


def test_an_output_never_takes_the_data_of_a_renamed_input(tmp_path, capsys):
    path = save_external(weighted(), tmp_path / "renamed.onnx", "old.onnx.data")
    before = listing(tmp_path)
    assert optimize(path, tmp_path / "old.onnx.data") == 1
    assert f"it holds the data of {path}" in capsys.readouterr().err
    assert listing(tmp_path) == before
    assert optimize(path, tmp_path / "old.onnx", EXTERNAL) == 0
    assert listing(tmp_path).items() > before.items()
    assert answer(tmp_path / "old.onnx") == answer(path)


@pytest.mark.parametrize(
    "sizes", [[300] * 200, [1025] * 50, [1024, 300, 60_001, 2048, 70_001, 9001, 257], [257] * 9]
)
def test_large_tensors_are_aligned_at_little_cost(sizes, tmp_path):
    arrays = {f"w{i}": np.arange(size, dtype=np.float32) + i for i, size in enumerate(sizes)}
    source, path = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(returning(*(numpy_helper.from_array(a, name) for name, a in arrays.items())), source)
    assert optimize(source, path, EXTERNAL) == 0
    assert (tmp_path / "out.onnx.data").stat().st_size <= 1.02 * 4 * sum(sizes)
    for tensor in onnx.load(path, load_external_data=False).graph.initializer:
        place = onnx.external_data_helper.ExternalDataInfo(tensor)
        is_large = place.length > 30_000 or place.length % 4096 == 0
        assert place.offset % (4096 if is_large else 16) == 0
    for found, expected in zip(run(path), arrays.values(), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_model_comes_from_a_pipe_and_goes_to_one(tmp_path):
    source, sink, received = tmp_path / "in", tmp_path / "out", []
    os.mkfifo(source)
    os.mkfifo(sink)

    def other_end():
        source.write_bytes(weighted().SerializeToString())
        received.append(sink.read_bytes())

    (thread := threading.Thread(target=other_end, daemon=True)).start()
    assert optimize(source, sink) == 0
    thread.join()
    assert answer(onnx.load_from_string(received[0])) == answer(weighted())


@pytest.fixture(params=["in place", "over another model"])
def overwriting(request, tmp_path):
    """The input, the output, and the answers of the old output and of the new one."""
    (folder := tmp_path / "out").mkdir()
    output = save_external(weighted(1), folder / "model.onnx", "model.onnx.data")
    if request.param == "in place":
        return output, output, [answer(output)]
    onnx.save(weighted(2), source := tmp_path / "source.onnx")
    return source, output, [answer(output), answer(source)]


def test_the_output_is_whole_at_every_moment(overwriting, tmp_path, monkeypatch):
    """A kill leaves the folder as it is between two renames."""
    source, output, answers = overwriting
    rename, moments = Path.replace, []

    def watched(path, target):
        rename(path, target)
        moments.append(shutil.copytree(output.parent, tmp_path / str(len(moments))))

    monkeypatch.setattr(Path, "replace", watched)
    assert optimize(source, output, EXTERNAL) == 0
    assert len(moments) == 3
    assert all(answer(onnx.load(folder / output.name)) in answers for folder in moments)
    assert sorted(listing(output.parent)) == ["model.onnx", "model.onnx.data"]
    assert answer(output) == answers[-1]


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_ctrl_c_leaves_a_whole_output(overwriting, renames, monkeypatch):
    source, output, answers = overwriting
    rename, done = Path.replace, []

    def interrupted(path, target):
        if len(done) == renames:
            raise KeyboardInterrupt
        done.append(rename(path, target))

    monkeypatch.setattr(Path, "replace", interrupted)
    assert optimize(source, output, EXTERNAL) == 130
    assert answer(onnx.load(output)) == answers[-1 if renames else 0]
    assert not list(output.parent.glob(".*"))


@pytest.mark.parametrize("flags", [[], [EXTERNAL]])
def test_a_full_disk_leaves_the_old_output(overwriting, flags, capsys):
    source, output, _ = overwriting
    before, limits = listing(output.parent), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (6000, limits[1]))
    try:
        status = optimize(source, output, *flags)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert capsys.readouterr().err == f"{output}: error: cannot write: File too large\n"
    assert listing(output.parent) == before


def test_weights_that_are_stacked_are_written_part_by_part(tmp_path):
    products = " ".join(f"{name} = Gemm<transB = 1>(x, w{name})" for name in "abc")
    outputs = "float[N,3] a, float[N,40] b, float[N,9] c"
    model = parse(f"g (float[N,32] x) => ({outputs}) {{ {products} }}")
    for name, rows in zip("abc", (3, 40, 9), strict=True):
        data = np.arange(rows * 32, dtype=np.float32).reshape(rows, 32) + rows
        model.graph.initializer.append(onnx.numpy_helper.from_array(data, f"w{name}"))
    onnx.save(model, source := tmp_path / "in.onnx")
    assert optimize(source, result := tmp_path / "out.onnx") == 0
    assert op_types(onnx.load(result)) == ["Gemm", "Split"]
    x = np.ones((1, 32), np.float32)
    assert [y.tolist() for y in run(result, x=x)] == [y.tolist() for y in run(source, x=x)]
