"""`planish run`, the interpreter behind it, and generated inputs."""

import weakref

import numpy as np
import pytest

from planish.checking.compare.baseline import Baseline
from planish.checking.options import CheckOptions
from planish.execution.engines import Builtin
from planish.execution.interpreter import Interpreter
from planish.execution.loaded_model import LoadedModel
from planish.tools import cli
from tests.helpers.onnx_text import parsed, saved


def run(tmp_path, model, *flags):
    assert cli.main(["run", model, *map(str, flags), "-o", str(tmp_path / "out.npz")]) == 0
    return dict(np.load(tmp_path / "out.npz"))


@pytest.fixture
def adder(tmp_path):
    signature = "(float[N,2] left, float[N,2] right) => (float[N,2] file)"
    return saved(tmp_path / "add.onnx", signature, "file = Add(left, right)")


def test_every_way_to_give_data(adder, tmp_path, capsys):
    a, b = np.float32([[1, 2]]), np.float32([[10, 20]])
    np.savez(both := tmp_path / "both.npz", left=a, right=b)
    np.save(left := tmp_path / "left.npy", a)
    np.save(other := tmp_path / "other.npy", b.astype(">f4"))
    for flags in ([both], ["--data", both], [left, "--data", f"right={other}"]):
        assert run(tmp_path, adder, *flags)["file"].tolist() == [[11, 22]]
    assert "file: float32[1, 2]\n[[11. 22.]]" in capsys.readouterr().out
    assert run(tmp_path, adder, left)["file"].shape == (1, 2)
    assert run(tmp_path, adder, "--dim", "N=9")["file"].shape == (9, 2)


ONES = np.ones((1, 2), np.float32)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"lef": ONES}, "has no input 'lef'; did you mean 'left'?"),
        ({"left": 1e300 * ONES.astype(float)}, "not float64[1, 2]: it holds 1e+300"),
        ({"left": ONES.T}, "'left' must be float32[N, 2], not float32[2, 1]"),
        ({"left": ONES, "right": ONES.repeat(3, 0)}, "'right' makes 'N' 3, but it is 1 elsewhere"),
        ({"left": np.array([{}], object)}, "pickled Python objects"),
        ({}, "must hold arrays"),
    ],
)
def test_bad_arrays(arrays, cause, adder, tmp_path, capsys):
    np.savez(path := tmp_path / "data.npz", **arrays)
    assert cli.main(["run", adder, str(path)]) == 1
    assert cause in capsys.readouterr().err


def test_bad_files(adder, tmp_path, capsys):
    np.save(path := tmp_path / "data.npy", ONES)
    for contents, cause in [
        (path.read_bytes(), "say which input this is"),
        (path.read_bytes()[:-3], "the file is damaged"),
        (b"PK\x03\x04 cut", "the file is damaged"),
        (b"1,2\n", "this is not a .npy or .npz file"),
    ]:
        path.write_bytes(contents)
        assert cli.main(["run", adder, str(path)]) == 1
        assert f"{path}: error: {cause}" in capsys.readouterr().err


def test_a_failure_names_the_op(tmp_path, capsys):
    signature = "(int64[1] i) => (float[1] y)"
    model = saved(tmp_path / "m.onnx", signature, "y = Gather(t, i)", "float[2] t = {1, 2}")
    np.save(path := tmp_path / "far.npy", np.array([5]))
    assert cli.main(["run", model, str(path)]) == 1
    assert "Gather 'y' fails: index 5 is out of bounds" in capsys.readouterr().err


def test_opaque_ops_sequences_optionals_strings_and_functions(tmp_path):
    model = saved(
        tmp_path / "m.onnx",
        "(float[2,2] x, string[1] s) => (float d, seq(float[1,2]) rows, bool has, string[1] t)",
        """twice = vendor.Twice(x)  d = Det(twice)  parts = SplitToSequence(x)
           rows = SequenceMap(parts) <body = b (float[1,2] r) => (float[1,2] o) { o = Add(r, d) }>
           o1 = Optional(x)  has = OptionalHasElement(o1)  t = StringConcat(s, s)""",
        opset=20,
        more='<domain: "vendor", opset_import: ["" : 20]> Twice (v) => (r) { r = Add(v, v) }',
    )
    np.savez(data := tmp_path / "in.npz", x=np.float32([[1, 0], [0, 2]]), s=np.array(["é"]))
    for engine in ("builtin", "onnxruntime"):
        found = run(tmp_path, model, data, "--engine", engine)
        assert {name: value.tolist() for name, value in found.items()} == {
            "d": 8,
            "rows[0]": [[9, 8]],
            "rows[1]": [[8, 10]],
            "has": True,
            "t": ["éé"],
        }


def test_a_seed_repeats_a_run_but_not_the_trips_of_a_loop(tmp_path):
    body = """y = Loop(n, "") <body = b (int64 i, bool c) => (bool k, float[4] r) {
        k = Identity(c)  r = RandomNormal<shape=[4]>() }>"""
    model = saved(tmp_path / "m.onnx", "() => (float[2,4] y)", body, "int64 n = {2}")
    first, again, other = (run(tmp_path, model, "--seed", seed)["y"] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all() and (first[0] != first[1]).all()


def test_values_are_freed_after_their_last_use():
    body = "a = Sin(x)  b = Sin(a)  c = Sin(b)  d = Sin(c)  y = Add(d, a)"
    function = LoadedModel.open(parsed("(float[4] x) => (float[4] y)", body)).function
    seen, alive = [], []

    def observe(value, array):
        seen.append(weakref.ref(array))
        alive.append([reference() is not None for reference in seen])

    Interpreter(observe).run(function, [np.ones(4, np.float32)])
    assert dict(zip("xabcdy", alive[-1], strict=True)) == {n: n not in "bc" for n in "xabcdy"}


def trials(*parts):
    """The inputs of each trial that the model accepts."""
    return [
        t.feeds
        for t in Baseline(LoadedModel.open(parsed(*parts)), Builtin, CheckOptions()).trials()
    ]


def zeros(name, *shape):
    sizes = f"{name}_shape = Constant<value_ints={list(shape)}>()"
    return f"{sizes} {name} = ConstantOfShape({name}_shape)"


def test_indices_span_the_table_that_they_reach():
    body = f"""{zeros("table", 500, 2)}  c = Cast<to=7>(ids)  u = Unsqueeze(c, axes)
        moved = Add(u, offset)  y = Gather(table, moved)"""
    signature = "(int32[B,S] ids) => (float[1,B,S,2] y)"
    found = trials(signature, body, "int64[1] axes = {0}, int64 offset = {100}")
    ids = np.concatenate([feeds["ids"].ravel() for feeds in found])
    assert (ids.min(), ids.max()) == (0, 399)
    shapes = {feeds["ids"].shape for feeds in found}
    assert {(2, 5), (1, 1), (2, 1), (1, 5), (0, 5), (2, 0)} <= shapes


def test_inputs_that_share_a_path_keep_their_own_offsets():
    body = f"""{zeros("table", 50, 2)}  m = Mul(b, two)  s = Add(m, ten)  c = Concat<axis=0>(a, s)
        y = Gather(table, c)"""
    signature = "(int64[4] a, int64[4] b) => (float[8,2] y)"
    first = trials(signature, body, "int64 two = {2}, int64 ten = {10}")[0]
    assert (first["a"].max(), first["b"].max()) == (49, 19)


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("attention_mask", "y = Cast<to=1>(attention_mask)"),
        ("m", "f = Cast<to=1>(m)  n = Sub(one, f)  y = Mul(n, penalty)"),
    ],
)
def test_masks_are_padded_on_either_side(name, use):
    constants = "float one = {1.0}, float penalty = {-10000.0}"
    found = trials(f"(int64[B,S] {name}) => (float[B,S] y)", use, constants)
    rows = ["".join(map(str, row)) for feeds in found for row in feeds[name] if row.size]
    assert {row.strip("0").replace("1", "") for row in rows} == {""}
    assert {row[0] + row[-1] for row in rows} == {"11", "10", "01"}


def test_lengths_fit_their_sequence_and_scales_stay_near_1():
    body = """s = Shape(x)  n = Gather(s, one)  r = Range(zero, n, one)  u = Unsqueeze(used, axes)
        l = Less(r, u)  d = Div(x, speed)  y = Where(l, d, x)"""
    signature = "(float[B,S] x, int64[B] used, float[1] speed) => (float[B,S] y)"
    for feeds in trials(signature, body, "int64 zero = {0}, int64 one = {1}, int64[1] axes = {1}"):
        assert 0.5 < feeds["speed"] < 1.5
        if feeds["x"].size:
            assert 1 <= feeds["used"].min() <= feeds["used"].max() == feeds["x"].shape[1]


def test_integers_that_steer_an_op_stay_small():
    found = trials("(float[3] x, int64[1] size) => (float[N] y)", "y = CenterCropPad(x, size)")
    assert 1 < max(feeds["size"] for feeds in found) < 10
    found = trials("(float[3] x, int64 axis) => (float[3] y)", "y = CumSum(x, axis)")
    assert {int(feeds["axis"]) for feeds in found} == {0}


@pytest.mark.parametrize(
    ("inputs", "body", "fits"),
    [
        (
            "float[B,C,T] x",
            f"""{zeros("w", 4, 80, 3)} {zeros("position", 1500)}
            c = Conv<strides=[2], pads=[1, 1]>(x, w)  y = Add(c, position)""",
            lambda x: x[1] == 80 and x[2] in (2999, 3000),
        ),
        ("float[B,C,T] x", f"{zeros('w', 1, 1, 400)} y = Conv(x, w)", lambda x: x[2] >= 400),
        (
            "float[B,1,H,W] x",
            "s = SpaceToDepth<blocksize=16>(x)  y = ReduceSum(s, axes)",
            lambda x: x[2] % 16 == x[3] % 16 == 0 and x[2] != x[3],
        ),
        (
            "float[B,past] old, float[B,now] new, float[B,total] all",
            "c = Concat<axis=1>(old, new)  y = Add(c, all)",
            lambda old, new, all: old[1] + new[1] == all[1] and old[1] != new[1],
        ),
        (
            "float[B,length] new, float[B,total_length] mask, float[B,past_length] old",
            "y = Concat<axis=1>(old, new)",
            lambda new, mask, old: old[1] + new[1] == mask[1],
        ),
    ],
)
def test_sizes_are_found_without_help(inputs, body, fits):
    model = parsed(f"({inputs}) => (float[] y)", body, "int64[1] axes = {1}")
    first = Baseline(LoadedModel.open(model), Builtin, CheckOptions()).first
    assert fits(*(value.shape for value in first.feeds.values()))


def test_onnx_runtime_runs_what_the_interpreter_cannot(planish, tmp_path):
    model = parsed("(float[2,2] x) => (float[2,2] y)", "y = com.microsoft.Inverse(x)")
    model.opset_import.add(domain="com.microsoft", version=1)
    (path := tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    np.save(tmp_path / "x.npy", np.float32([[2, 0], [0, 4]]))
    result = planish("run", path, tmp_path / "x.npy", "-o", tmp_path / "y.npz")
    assert "note: ONNX Runtime ran the model, since the built-in interpreter" in result.err
    assert np.load(tmp_path / "y.npz")["y"].tolist() == [[0.5, 0], [0, 0.25]]
    assert "cannot run Inverse" in planish("run", path, "--engine", "builtin", status=1).err
