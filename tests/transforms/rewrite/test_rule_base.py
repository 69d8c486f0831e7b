"""What every rule gets from its base."""

import pytest

from planish.dialects import model, names, nn
from planish.dialects.inference import walk
from planish.dialects.patterns import scalar, x, y
from planish.formats.text.printer import print_module
from planish.formats.text.reader import parse_module, verify_module
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import BEHAVIOUR, EXACT, ROUNDING, Declined, Rule
from planish.transforms.rewrite.run import Listener, Run
from planish.transforms.rewrite.scheduler import Pipeline

T = "tensor<4xf32>"
DOUBLING = f"""%two = nn.constant dense<2.0> : tensor<f32>
  %y = nn.multiply %two, %x {{example.mark}} : {T} loc("twice")"""


class Heard(Listener):
    def __init__(self):
        self.said = []

    def diagnostic(self, diagnostic):
        self.said.append(str(diagnostic))


class Double(Rule):
    numerics = EXACT
    pattern = nn.Multiply.of(x, scalar("factor"))

    def rewrite(self, x, factor):
        return nn.Add(x, x) if factor == 2 else None


def variant(**members):
    return type("Variant", (Double,), members)


def applied(rule, body=DOUBLING, *, result=T, opset=None, most=None, **options):
    """The text afterwards, and the diagnostics."""
    text = f"func.func @main(%x: {T}) -> {result} {{\n  {body}\n  func.return %y : {result}\n}}"
    module, heard = parse_module(text, "case.mlir"), Heard()
    if opset:
        model.set_opsets(module, {model.STANDARD_DOMAIN: opset})
    pass_ = type("Only", (Pass,), {"name": "only", "rules": (rule,)})(**options)
    pass_.run_alone(module, Run([heard], max_rewrites=most))
    verify_module(module)
    values = (value for op in walk(module) for value in op.operands)
    assert all(use.operation.parent for value in values for use in value.uses), "a use leaked"
    return print_module(module, debuginfo=True), heard.said


def test_the_new_op_inherits_and_dead_ops_go():
    text, said = applied(Double)
    assert f'%y = nn.add %x, %x {{example.mark}} : {T} loc("twice")' in text
    assert "nn.constant" not in text
    assert said == []


def test_inner_ops_are_named_after_the_root_and_spare_ones_are_dropped():
    def rewrite(self, x):
        nn.Floor(x)
        return nn.Add(nn.Identity(x), x)

    text, _ = applied(variant(rewrite=rewrite))
    assert 'loc("twice/identity")' in text
    assert "nn.floor" not in text


def test_the_name_comes_from_the_class():
    assert type("FuseRMSNorm", (Double,), {}).name == "fuse-rms-norm"


def test_a_misspelt_capture_or_field_fails_when_the_rule_is_defined():
    with pytest.raises(TypeError, match=r"does not capture \['factr'\]"):
        variant(rewrite=lambda self, factr: None)
    with pytest.raises(TypeError, match="has no field slope"):
        nn.LeakyRelu.of(x, slope=1)


@pytest.mark.parametrize(("warn", "severity"), [(False, "remark"), (True, "warning")])
def test_declining_leaves_the_graph_and_says_why_once(warn, severity):
    def rewrite(self, x):
        nn.Floor(x)
        return Declined("no", warn=warn)

    text, said = applied(variant(rewrite=rewrite))
    assert "nn.floor" not in text
    assert said == [f"case.mlir:3:3: {severity}: variant declined on nn.multiply 'twice': no"]


@pytest.mark.parametrize(
    ("members", "options", "reason"),
    [
        ({"numerics": ROUNDING}, {"exact": True}, "{exact} forbids"),
        ({"rewrite": lambda self, x: nn.ShapeOf(x)}, {}, "would not be valid"),
        ({"rewrite": lambda self, x: nn.Gelu(x)}, {"opset": 13}, "opset 13 has no Gelu"),
        ({"rewrite": lambda self, x: nn.Gelu(x)}, {"target": "legacy"}, "no layer for nn.gelu"),
    ],
)
def test_guards_that_every_rule_has(members, options, reason):
    text, (remark,) = applied(variant(**members), **options)
    assert "nn.multiply" in text
    assert reason in remark


@pytest.mark.parametrize(("between", "fires"), [("nn.relu", False), ("nn.softmax", True)])
def test_a_rounding_rule_keeps_away_from_steps(between, fires):
    body = DOUBLING.replace("%y", "%0") + f"\n%1 = {between} %0 : {T}\n%y = nn.floor %1 : {T}"
    text, _ = applied(variant(numerics=ROUNDING), body)
    assert ("nn.add" in text) == fires


def test_naming_its_pass_asks_for_a_change_of_behaviour():
    assert "nn.add" in applied(variant(numerics=BEHAVIOUR))[0]


@pytest.mark.parametrize(("count", "ending"), [(2, "'u0', nn.floor 'u1'"), (9, " and others")])
def test_other_users_are_named(count, ending):
    users = "".join(f'\n%{i} = nn.floor %n : {T} loc("u{i}")' for i in range(count))
    body = f"%n = nn.relu %x : {T}{users}\n%y = nn.add %n, %x : {T}"
    rule = variant(pattern=nn.Add.of(nn.Relu.of(x).alone(), y), rewrite=lambda self, x: x)
    _, (remark,) = applied(rule, body)
    assert "nn.relu 'n' is also used by nn.floor" in remark
    assert remark.endswith(ending)


def test_a_foreign_user_keeps_the_type_that_it_had():
    loose = "tensor<?xf32>"
    body = f"%0 = nn.maximum %x, %x : {loose}\n%y = arith.negf %0 : {loose}"
    rule = variant(pattern=nn.Maximum.of(x, x), rewrite=lambda self, x: x)
    assert f"nn.identity %x : {loose}" in applied(rule, body, result=loose)[0]


def test_a_run_stops_after_its_last_rewrite():
    body = DOUBLING.replace("%y", "%0") + f"\n%y = nn.multiply %0, %two : {T}"
    assert [applied(Double, body, most=n)[0].count("nn.add") for n in range(3)] == [0, 1, 2]


def test_a_fault_in_a_rule_is_raised_as_it_is():
    def rewrite(self, op):
        raise KeyError(names.op_name(op))

    with pytest.raises(KeyError) as caught:
        applied(variant(rewrite=rewrite))
    assert caught.value.args == ("twice",)
    assert not hasattr(caught.value, "__notes__")  # xDSL's walker would attach the whole module


def test_each_operand_of_a_very_wide_op_is_replaced():
    count, tensor = 300, "tensor<1xf32>"
    copies = "\n".join(f"%v{index} = nn.identity %x : {tensor}" for index in range(count))
    operands = ", ".join(f"%v{index}" for index in range(count))
    module = parse_module(
        f"""func.func @main(%x: {tensor}) -> tensor<{count}xf32> {{
          {copies}
          %y = nn.concat {operands} {{axis = 0}} : tensor<{count}xf32>
          func.return %y : tensor<{count}xf32>
        }}""",
        "wide.mlir",
    )
    Pipeline().run_alone(module, Run())
    module.verify()
    (function,) = module.ops
    concat, _ = function.body.block.ops
    assert list(concat.operands) == [function.args[0]] * count
