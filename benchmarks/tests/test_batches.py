"""The judge of an opened batch sees samples that were mixed."""

import onnx
import pytest

from benchmarks.batches import largest_error
from tests.helpers.fitting import normal, parse


@pytest.mark.parametrize(("axis", "is_same"), [(1, True), (0, False)])
def test_a_batch_is_compared_with_its_samples(tmp_path, axis, is_same):
    path, text = tmp_path / "model.onnx", "(float[n, 4] x) => (float[n, 4] y)"
    onnx.save(parse(f"{text} {{ y = Softmax <axis = {axis}> (x) }}"), path)
    samples = [{"x": normal(1, 4, seed=seed)} for seed in range(3)]
    assert (largest_error(path, path, samples) < 1e-6) == is_same
