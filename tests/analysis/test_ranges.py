"""Wherever an op is said to keep its results within a range, it does."""

import numpy as np
import pytest
from onnx.backend.test.loader import load_model_tests
from xdsl.dialects.builtin import TensorType, f32
from xdsl.ir import Block

from planish.analysis.ranges import bounds, declared_range, held_in, range_analysis, range_of_data
from planish.dialects import dims, model, nn
from planish.dialects.dtypes import BOOL, I64, U8
from planish.dialects.fields import Operand
from planish.dialects.inference import facts
from planish.dialects.interfaces import UNBOUNDED, Interval, Ranges
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import PluginOp
from planish.execution.errors import Failed
from planish.execution.interpreter import Interpreter
from planish.formats import models
from tests.fuzz.compare import SIZES, random_module
from tests.helpers.conformance import plain

# Give a new op a `value_range`, or list it here.
CLAIM_NOTHING = """
Acos Acosh AffineGrid Asin Asinh Atan Atanh Attention AttributedPower AveragePool BatchNormalization
Bernoulli Celu Constant Conv ConvInteger ConvTranspose Cosh CumProd DFT DequantizeLinear Dropout
DynamicQuantizeLinear Einsum Eltwise EltwiseN Elu Expm1 GRU GeGLU Gelu Gemm GlobalAveragePool
GlobalLpPool GlobalMaxPool GridSample GroupNormalization HardSwish Hardmax InstanceNormalization
IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Log1p LogCumSumExp LogSoftmax Loop LpNormalization
LpPool MatMulInteger Mean MeanVarianceNormalization Mish Multinomial Opaque PRelu QLinearConv
QLinearMatMul QuantizeLinear RMSNormalization RNN RandomNormal RandomUniform Reciprocal ReduceL1
ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare Resize RoiAlign RotaryEmbedding STFT Scan Selu
Shrink Sinh Softplus Softsign SwiGLU Swish Tan ThresholdedRelu Yield
"""


def claims(op):
    declares = op.value_range is not NnOp.value_range
    return declares or op.moves_data or op.element_sources is not NnOp.element_sources


def test_the_ops_that_claim_nothing_are_listed():
    own = (op for op in nn.OPS if not issubclass(op, nn.VendorOp))
    assert {op.__name__ for op in own if not claims(op)} == set(CLAIM_NOTHING.split())


def assert_holds(found, data, op):
    data = np.asarray(data)
    if found == UNBOUNDED:
        return
    if data.dtype.kind in "biu":
        assert found.low <= int(data.min()) and int(data.max()) <= found.high, op
        return
    numbers = data.astype(float)[~np.isnan(data.astype(float))]
    slack = np.zeros(2) if op.exactly_rounded else 1e-2 * np.nan_to_num(np.abs(found), posinf=0)
    assert ((found.low - slack[0] <= numbers) & (numbers <= found.high + slack[1])).all(), op


def check_ops(function, arguments):
    """Tries each claim on the tightest ranges of the operands, and the analysis as a whole."""
    values, checked, analysis = {}, set(), range_analysis()
    try:
        Interpreter(values.__setitem__).run(function, arguments)
    except Failed:  # a random graph may index an empty axis
        return checked
    tightest = Ranges(lambda value: range_of_data(np.asarray(values[value])))
    for op in function.body.block.ops:
        if not isinstance(op, NnOp) or not claims(type(op)) or op.regions:
            continue
        if not all(np.size(values[value]) for value in (*op.operands, *op.results)):
            break  # the maximum of no elements is left out, and so is what follows from it
        if op.why_unspecified(*(v and np.asarray(values[v]) for v in op.inputs)):
            break
        for result in op.results:
            assert_holds(analysis.of(result), values[result], op)
            if not any(tightest.of(value) == UNBOUNDED for value in op.operands):  # as with NaN
                claim = held_in(facts(result).dtype, declared_range(result, tightest))
                assert_holds(claim, values[result], op)
                checked.add(type(op))
    return checked


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_every_claim_holds_on_random_graphs_and_the_node_cases():
    checked, given = set(), {dims.named(name): size for name, size in SIZES[0].items()}
    for seed in range(250):
        function, random = model.main_function(random_module(seed)), np.random.default_rng(seed)
        arguments = [
            random.uniform(-12, 13, [dims.substitute(n, given) for n in t.dims]).astype(
                t.dtype.numpy
            )
            for t in map(facts, function.args)
        ]
        checked |= check_ops(function, arguments)
    names = {op.__name__.lower() for op in nn.OPS if claims(op)}
    for case in load_model_tests(kind="node"):
        if len(case.model.graph.node) == 1:
            function = model.main_function(models.load(case.model))
            if any(type(op).__name__.lower() in names for op in function.body.ops):
                checked |= check_ops(function, list(map(plain, case.data_sets[0][0])))
    assert {op.__name__ for op in nn.OPS if claims(op) and op not in checked} == {"If"}


def argument():
    return Block(arg_types=[TensorType(f32, [4])]).args[0]


def test_a_chain_of_any_length_is_followed():
    value = nn.Cast(nn.Cast(argument(), to=U8), to=I64)
    for _ in range(2000):
        value = nn.Add(value, 1)
    assert bounds(value.result) == (2000, 2255)


def test_no_comparison_is_decided_since_a_float_may_be_nan():
    assert bounds(nn.Less(nn.Sigmoid(argument()), 2).result) == (0, 1)


def test_an_assumption_holds_only_for_the_caller_that_gives_it():
    x = argument()
    y = nn.Multiply(x, -3).result
    ranges = range_analysis(lambda value, _: Interval(1, 2) if value is x else None)
    assert (ranges.of(y), bounds(y)) == ((-6, -3), UNBOUNDED)


def test_a_clip_without_a_bound_makes_an_infinity_finite():
    infinite = nn.Where(nn.Cast(argument(), to=BOOL), nn.constant(np.float32(np.inf)), np.inf)
    assert bounds(nn.Clip(infinite, 0).result).low == np.finfo(np.float32).max


class Lifted(PluginOp):
    name = "ranges.lifted"
    x = Operand()

    def decompose(self):
        value = self.x
        for _ in range(40):
            value = nn.Add(value, 1)
        return value


def test_a_plugin_op_has_the_range_of_its_decomposition():
    value = nn.Tanh(argument())
    for _ in range(40):
        value = Lifted(value)
    assert bounds(value.result) == (1599, 1601)
