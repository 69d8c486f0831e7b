"""The keys of a profile that name open sizes, and that spell out attributes."""

import numpy as np
import pytest

import planish
from planish import PlanishError
from tests.helpers.fitting import normal, parse, run


def sizes(model):
    shapes = (port.type.tensor_type.shape for port in model.graph.input)
    return [[dim.dim_param or dim.dim_value for dim in shape.dim] for shape in shapes]


def with_names(model, *names):
    dims = (d for port in model.graph.input for d in port.type.tensor_type.shape.dim)
    for dim, name in zip((dim for dim in dims if not dim.dim_value), names, strict=True):
        dim.dim_param = name
    return model


@pytest.mark.parametrize(
    ("op", "given", "named"),
    [
        ("Add", ["", "?"], ["a_dim_0", "b_dim_0"]),
        ("Add", ["None", "None"], ["a_dim_0", "b_dim_0"]),
        ("Add", ["b_dim_0", ""], ["b_dim_0", "b_dim_0_"]),
        ("Add", ["batch size", "batch-size"], ["batch_size", "batch_size_"]),
        ("Add", ["p2o.Dimension.0", "n + 1"], ["p2o.Dimension.0", "n + 1"]),
        ("Concat <axis = 1>", ["", "?"], ["a_dim_0", "a_dim_0"]),
        ("Concat <axis = 1>", ["?", "n"], ["n", "n"]),
        ("Concat <axis = 1>", ["m", "n"], ["m", "n"]),
    ],
)
def test_open_sizes_get_plain_names(profile, op, given, named):
    model = parse(f"(float[?, 2] a, float[?, 2] b) => (float[?, ?] y) {{ y = {op} (a, b) }}")
    target = profile("name_open_sizes = true")
    result = planish.optimize(with_names(model, *given), target=target)
    assert sizes(result) == [[name, 2] for name in named]
    assert planish.check(model, result)


@pytest.mark.parametrize(("otherwise", "second"), [("b, a", "a_dim_0"), ("a, a", "b_dim_0")])
def test_only_what_both_branches_demand_shares_a_name(profile, otherwise, second):
    model = parse(
        f"""(float[?, 2] a, float[?, 2] b, bool c) => (float[?, 4] y) {{
          y = If (c) <then_branch = t () => (float[?, 4] p) {{ p = Concat <axis = 1> (a, b) }},
            else_branch = e () => (float[?, 4] q) {{ q = Concat <axis = 1> ({otherwise}) }}>
        }}"""
    )
    result = planish.optimize(model, target=profile("name_open_sizes = true"))
    assert sizes(result)[:2] == [["a_dim_0", 2], [second, 2]]


def test_a_refusal_names_no_size_that_the_original_lacks(profile):
    target = profile("name_open_sizes = true\n[op.Det]\nfixed_axes = [0]")
    model = parse("(float[?, 2, 2] x) => (float[?] y) { y = Det (x) }")
    with pytest.raises(PlanishError, match=r"input_shapes.*x:N,2,2"):
        planish.optimize(model, target=target)


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("explicit_attributes = true", {"Conv", "Transpose", "Unique"}),
        ("[op.Conv]\nexplicit_attributes = true", {"Conv"}),
        (
            "explicit_attributes = true\n[op.Conv]\nexplicit_attributes = false",
            {"Transpose", "Unique"},
        ),
    ],
)
def test_attributes_are_spelled_out(profile, text, spelled):
    model = parse(
        """(float[1, 2, 5] x) => (float[3, 4, 1] y, float[?] z) {
          c = Conv (x, w) y = Transpose (c) z = Unique (x)
        }""",
        w=normal(4, 2, 3),
    )
    result = planish.optimize(model, target=profile(text))
    wanted = {"Conv": "kernel_shape", "Transpose": "perm", "Unique": "sorted"}
    written = {(node.op_type, a.name) for node in result.graph.node for a in node.attribute}
    assert {op for op, name in wanted.items() if (op, name) in written} >= spelled
    assert (("Conv", "strides") in written) == ("Conv" in spelled)
    x = normal(1, 2, 5)
    for got, want in zip(run(result, x), run(model, x), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6)
