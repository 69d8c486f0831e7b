"""Whether `--skip-padding` suits a model and its target."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from planish.dialects import model, nn
from planish.dialects.tensor import UnknownRank
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.rewrite.legality import MISSING_OP, STATIC_SHAPES, Illegal
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import Target, open_target, target_kind
from planish.transforms.surgery.padding.flags import padding_flags


def padding_hint() -> str:
    return f"{option('skip_padding', True)} would compute only the real tokens of padded texts"


def could_skip_padding(module: ModuleOp, options: Options) -> bool:
    """Tries the proof on an optimized model. One without attention and a mask costs no import."""
    if not target_kind(options.target).writes_onnx:
        return False
    try:
        function = model.main_function(module)
        inputs, ops = model.inputs(function), list(function.body.block.ops)[:-1]
        attends = any(isinstance(op, nn.Softmax | nn.Attention) for op in ops)
        if not attends or not (flag := next(padding_flags(inputs, ops), None)):
            return False
        from planish.transforms.surgery.padding.demand import shown_demand

        shown_demand(inputs, model.returned(function).operands, ops)
    except (PlanishError, UnknownRank):
        return False
    return why_no_search(open_target(module, options), flag.value) is None


def why_no_search(target: Target, flag: SSAValue) -> Illegal | None:
    """Says why the target cannot list the real tokens, whose number varies."""
    illegal = target.check(search := nn.NonZero(flag))
    search.drop_all_references()
    is_final = illegal and (illegal.kind is MISSING_OP or illegal.limit == STATIC_SHAPES)
    return illegal if is_final else None
