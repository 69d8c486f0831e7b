"""What JAX exports, as ONNX on ONNX Runtime, against JAX itself."""

import numpy as np
import onnx
import onnxruntime
import pytest

import planish as api
from tests.helpers.programs import need_packages

need_packages("jax", "flax", "equinox")

import jax  # noqa: E402

from tests.conversion.stablehlo_to_nn.functions import FUNCTIONS, SYMBOLIC, X, normal  # noqa: E402
from tests.conversion.stablehlo_to_nn.random_programs import Program  # noqa: E402
from tests.helpers.jax_models import MODELS  # noqa: E402
from tests.helpers.node_types import op_types  # noqa: E402

jax.config.update("jax_disable_most_optimizations", True)  # compiling is most of the time here

FUSED = {
    "flax-encoder": "Attention LayerNormalization Gelu ReduceMean",
    "flax-decoder": "Attention LayerNormalization Gelu",
    "nnx-llama": "Attention RMSNormalization Sigmoid",
    "flax-resnet": "Relu ReduceMean",
    "flax-unet": "GroupNormalization ConvTranspose AveragePool Sigmoid",
    "flax-lstm": "Loop Sigmoid",
    "equinox-transformer": "Attention RotaryEmbedding LayerNormalization RMSNormalization",
    "equinox-cnn": "GroupNormalization Sigmoid Relu LogSoftmax",
    "equinox-gru": "Loop Sigmoid",
}
TRANSPOSES = {"flax-resnet": 1, "flax-unet": 2, "equinox-cnn": 0, "flax-encoder": 0}


def export(function, *arguments, **options):
    return jax.export.export(jax.jit(function), **options)(*arguments)


def assert_same(model, function, *arguments):
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    feeds = {port.name: x for port, x in zip(session.get_inputs(), arguments, strict=True)}
    expected = jax.tree.leaves(jax.jit(function)(*arguments))
    for index, pair in enumerate(zip(session.run(None, feeds), expected, strict=True)):
        got, wanted = map(np.asarray, pair)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), f"result {index}"
        tolerance = 1e-4 * (wanted.dtype.kind == "f")
        np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=f"result {index}")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_family_of_ops(name):
    function, *arguments = FUNCTIONS[name]
    assert_same(api.optimize(export(function, *arguments)), function, *arguments)


@pytest.mark.parametrize("seed", range(20))
def test_random_programs(seed):
    program = Program(seed)
    assert_same(api.optimize(export(program, program.argument)), program, program.argument)


@pytest.mark.parametrize("name", SYMBOLIC)
def test_symbolic_shapes(name):
    function, shape = SYMBOLIC[name]
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)
    model = api.optimize(export(function, spec))
    assert any("n" in dim.dim_param for dim in model.graph.input[0].type.tensor_type.shape.dim)
    for n in 1, 4, 5:
        assert_same(model, function, normal(*eval(f"({shape},)", {"n": n})))


@pytest.mark.parametrize("name", MODELS)
def test_models(name):
    source = MODELS[name]()
    model = api.optimize(source.exported(), max_opset=23)
    for sizes in {"batch": 1, "length": 1}, {"batch": 3, "length": 9}:
        assert_same(model, source.function, source.sample(**sizes))
    types = op_types(model)
    assert set(FUSED[name].split()) <= set(types)
    assert {"Sqrt", "Exp", "Max", "Div", "Softmax", "ScatterND"}.isdisjoint(types)
    assert types.count("Transpose") <= TRANSPOSES.get(name, 5)


def test_a_flattened_image_needs_no_second_transpose():
    assert op_types(api.optimize(export(*FUNCTIONS["flattened"]))).count("Transpose") == 1


def pooled(x):
    return jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


@pytest.mark.parametrize(
    ("between", "pools"),
    [
        (lambda y, p: y + p, 1),
        (lambda y, p: jax.nn.relu((y - p) * jax.lax.rsqrt(p * p + 1e-5) + p), 1),
        (lambda y, p: jax.nn.mish(jax.nn.standardize(y + p)), 1),
        (lambda y, p: jax.numpy.where(y > p, y, -np.inf), 2),
        (lambda y, p: jax.numpy.log(y + p), 2),
    ],
)
def test_a_max_pool_is_doubled_only_where_it_may_see_more_than_numbers(between, pools):
    convolve, image = FUNCTIONS["grouped"]

    def model(x, parameter):
        return pooled(between(convolve(x), parameter))

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("2, height, 6, 4"), np.float32)
    result = api.optimize(export(model, spec, parameter := normal(6)))
    assert_same(result, model, image, parameter)
    types = op_types(result)
    assert types.count("MaxPool") == pools and "Slice" not in types


def test_ports_have_the_functions_names():
    def model(image, bias):
        return {"logits": image + bias, "same": image}

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 5"), np.float32)
    graph = api.optimize(export(model, spec, spec, platforms=("cpu", "cuda"))).graph
    assert [port.name for port in (*graph.input, *graph.output)] == [
        "image",
        "bias",
        "logits",
        "same",
    ]
    assert {p.type.tensor_type.shape.dim[0].dim_param for p in graph.input} == {"batch"}


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("custom.mlir", lambda exported: exported.mlir_module().encode()),
        ("artifact.mlirbc", lambda exported: exported.mlir_module_serialized),
        ("artifact.mlir", lambda exported: exported.mlir_module_serialized),
        ("model.jax", lambda exported: exported.serialize()),
    ],
)
def test_the_forms_that_take_jaxlib(planish, tmp_path, name, form):
    (path := tmp_path / name).write_bytes(data := bytes(form(export(jax.nn.gelu, X))))
    planish("optimize", path, "-o", tmp_path / "out.onnx", "--check")
    assert_same(onnx.load(tmp_path / "out.onnx"), jax.nn.gelu, X)
    path.write_bytes(data[: len(data) * 2 // 3])
    assert str(path) in planish("inspect", path, status=1).err


def test_ops_without_a_form_are_listed_with_their_lines():
    def model(x):
        return jax.lax.population_count(x.astype(int)), jax.lax.clz(x.astype(int))

    with pytest.raises(api.PlanishError) as error:
        api.optimize(export(model, X))
    heading, *lines = str(error.value).splitlines()
    assert "2 ops have no form" in heading
    for line, op in zip(lines, ("popcnt", "count_leading_zeros"), strict=True):
        assert f"stablehlo.{op} at {__file__}:" in line
