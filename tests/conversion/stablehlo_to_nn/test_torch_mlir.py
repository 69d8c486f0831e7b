"""torch-mlir's StableHLO, with a dynamic batch, against PyTorch."""

import numpy as np
import onnxruntime
import pytest

import planish
from tests.helpers.programs import need_packages

need_packages("torch", "torch_mlir", "transformers", "jax")

import torch  # noqa: E402
from torch import nn  # noqa: E402
from torch_mlir import fx  # noqa: E402

from tests.helpers.torch_models import seeded  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def mlp():
    return nn.Sequential(
        nn.Linear(8, 16), nn.GELU(), nn.LayerNorm(16), nn.Linear(16, 4), nn.Softmax(-1)
    )


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.branch = nn.Sequential(nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4))
        self.head = nn.Sequential(nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2))

    def forward(self, x):
        x = self.stem(x)
        return self.head(x + self.branch(x))


def block():
    return nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True)


class Sizes(nn.Module):
    def forward(self, x):
        return x[:, -3:].reshape(x.shape[0] * 3, -1)[1:] / (x.shape[0] // 2)


class Positions(nn.Module):
    def forward(self, x):
        return x.view(x.shape[0], -1, 2) + torch.arange(x.shape[0])[:, None, None]


def converted(model, shape, path, *, is_generic):
    batch = ({0: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(model, (torch.randn(4, *shape),), dynamic_shapes=batch)
    module = fx.export_and_import(program, output_type="stablehlo")
    path.write_text(module.operation.get_asm(print_generic_op_form=is_generic))
    return planish.optimize(path, max_opset=23)


@pytest.mark.parametrize(
    ("make", "shape", "is_generic", "fused", "gone"),
    [
        (mlp, [8], False, {"Gemm", "Gelu", "LayerNormalization", "Softmax"}, {"Mul", "Sub"}),
        (ResNet, [3, 10, 10], True, {"Conv", "Relu", "ReduceMean", "Gemm"}, {"Mul", "Sub"}),
        (block, [5, 16], True, {"Attention", "Gelu", "LayerNormalization"}, {"Sub", "Softmax"}),
        (Sizes, [5, 2], True, set(), set()),
        (Positions, [3, 4], True, {"Range"}, {"Ceil", "Where"}),
    ],
)
def test_it_matches_pytorch_and_is_fused(tmp_path, make, shape, is_generic, fused, gone):
    model = seeded(make)
    result = converted(model, shape, tmp_path / "model.mlir", is_generic=is_generic)
    types = {node.op_type for node in result.graph.node}
    assert fused <= types and types.isdisjoint({"Expand", *gone})
    session = onnxruntime.InferenceSession(result.SerializeToString())
    for batch in 2, 5:
        x = torch.randn(batch, *shape)
        (y,) = session.run(None, {"input_0": x.numpy()})
        np.testing.assert_allclose(y, model(x).detach(), atol=1e-5)
