"""The Python functions take what PyTorch exports."""

import numpy as np
import onnx
import onnxruntime
import pytest

import planish
from tests.helpers.programs import need_packages

need_packages("torch", "onnxscript", "transformers")

import torch  # noqa: E402

from tests.helpers.torch_models import seeded  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture(scope="module")
def module():
    return seeded(torch.nn.TransformerEncoderLayer, 64, 2, 128, activation="gelu", batch_first=True)


@pytest.fixture(scope="module")
def exported(module):
    batch = ({0: torch.export.Dim("batch")},)
    return torch.export.export(module, (torch.randn(2, 5, 64),), dynamic_shapes=batch)


def error_of(result, module):
    x = torch.randn(3, 5, 64)
    (y,) = onnxruntime.InferenceSession(result.SerializeToString()).run(None, {"src": x.numpy()})
    return np.abs(y - module(x).detach().numpy()).max()


def test_an_exported_program(module, exported):
    result = planish.optimize(exported, max_opset=23, check=True)
    assert {"Attention", "Gelu"} <= {node.op_type for node in result.graph.node}
    assert error_of(result, module) < 1e-4


def test_an_onnx_program(module, exported):
    program = torch.onnx.export(exported, verbose=False)
    assert planish.check(program, planish.optimize(program))
    assert "nn.matmul" in str(planish.to_module(program))
    result = planish.quantize(program, torch.randn(16, 5, 64))
    assert any(tensor.data_type == onnx.TensorProto.INT8 for tensor in result.graph.initializer)
    assert error_of(result, module) < 0.2


def test_a_module_must_be_exported_first(module):
    with pytest.raises(planish.PlanishError, match=r"with torch\.export\.export"):
        planish.optimize(module)


def test_an_op_without_a_translation_is_named():
    class Zeta(torch.nn.Module):
        def forward(self, x):
            return torch.special.zeta(x, x)

    with pytest.raises(planish.PlanishError, match=r"cannot translate.*zeta"):
        planish.optimize(torch.export.export(Zeta(), (torch.rand(2),)))
