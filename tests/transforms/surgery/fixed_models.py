"""Small models that were exported with fixed sizes."""

import re

import numpy as np

from tests.helpers.conformance import run_in_runtime
from tests.helpers.fitting import normal, parse

WEIGHTS = {
    "filters": normal(6, 6, 3, 3) / 4,
    "dense": normal(6, 5),
    "wide": normal(96, 5),
    "token": normal(1, 6, 1, 4),
    "rows": normal(3, 1, 1, 1),
    "levels": np.arange(-15, 15, dtype=np.int8).reshape(6, 5),
    "row": normal(1, 1),
    "places": normal(4, 4),
    "into": normal(1, 2, 4),
    "around": normal(1, 2, 2),
    "state": normal(1, 1, 2),
    "doubling": np.float32([1, 1, 2, 2]),
    "sixteen": np.array(16, np.float32),
    "yes": np.array(True),
}
CONV = "c = Conv <pads = [1, 1, 1, 1]> (x, filters)"
STEPS = "m = ReduceMax <axes = [3], keepdims = 0> (x) s = Transpose <perm = [1, 0, 2]> (m)"
RNN = f"{STEPS} all, y = RNN <hidden_size = 2> (s, into, around"
ZEROS = "b = Shape <end = 1> (x) t = Concat <axis = 0> ([1], b, [2]) zeros = ConstantOfShape (t)"
SIGN = "total = ReduceSum <keepdims = 0> (x) sign = Less (total, sixteen)"


def branches(then, condition="yes"):
    return f"""y = If <then_branch = p () => (float[] u) {{ u = {then} }},
        else_branch = q () => (float[] v) {{ v = Neg (x) }}> ({condition})"""


def loop(step, trips="two"):
    return f"""y = Loop <body = b (int64 i, bool go, float[] s) => (bool on, float[] t)
        {{ on = Identity (go) {step} }}> ({trips}, , x)"""


def model(body, shape=(1, 6, 4, 4)):
    """A list of numbers among the operands becomes a constant."""
    constants = {"two": np.array(2), "zero": np.array(0), "three": np.array(3)}

    def constant(match):
        constants[name := f"list{len(constants)}"] = np.int64(match[1].split(","))
        return name

    body = re.sub(r"(?:(?<=\()|(?<=, ))\[([-\d, ]+)\]", constant, body)
    inputs = f"float{list(shape)} x" + (", bool flag" if "flag" in body else "")
    known = {k: v for k, v in (WEIGHTS | constants).items() if re.search(rf"\b{k}\b", body)}
    return parse(f"({inputs}) => (float[] y) {{ {body} }}", **known)


def session_output(proto, x):
    """ONNX's checker would want a shape for the output."""
    return run_in_runtime(proto, [x])[0]
