"""Every element type and every way to store it, in binary and in text."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import planish
from planish.formats import models
from planish.formats.onnx.proto.tensors import read_tensor
from planish.support.errors import PlanishError
from tests.formats.onnx.models import op_types, parse, returning, rewritten, run, save_external

TYPES = [name for name in TensorProto.DataType.keys() if name not in ("UNDEFINED", "STRING")]  # noqa: SIM118


def sample(name, size):
    """Arbitrary bits, but for NaNs, which typed fields and text give no payload."""
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name)))
    is_packed = name.startswith(("FLOAT4", "FLOAT6")) or name.endswith(("INT2", "INT4"))
    limits = ml_dtypes.finfo if "FLOAT" in name else ml_dtypes.iinfo
    bits = 1 if name == "BOOL" else limits(dtype).bits if is_packed else 8
    data = np.random.default_rng(size).integers(0, 1 << bits, size * dtype.itemsize, np.uint8)
    array = data.view(dtype)
    with np.errstate(invalid="ignore"):
        return np.where(array != array, np.ones((), dtype), array)


def stored(name, array, how):
    if how == "typed":
        return helper.make_tensor("w", getattr(TensorProto, name), array.shape, array)
    return numpy_helper.from_array(array, "w")


@pytest.mark.parametrize("size", [0, 7, 5001])
@pytest.mark.parametrize("how", ["raw", "typed", "external", "text"])
def test_every_element_type_keeps_its_bits(how, size, tmp_path):
    for name in TYPES:
        tensor = stored(name, sample(name, size), how)
        source, output = tmp_path / f"{name}.onnx", tmp_path / "out.onnx"
        if how == "external":
            save_external(returning(tensor), source, f"{name}.bin", size_threshold=0)
        else:
            onnx.save(returning(tensor), source)
        if how == "text":
            models.save(models.load(source), source := tmp_path / "text.onnxtxt")
        models.save(models.load(source), output)
        (result,) = onnx.load(output).graph.initializer
        assert (result.data_type, result.dims) == (tensor.data_type, tensor.dims)
        expected = numpy_helper.to_array(tensor).tobytes()
        assert numpy_helper.to_array(result).tobytes() == expected, name


def test_strings_stay_bytes():
    items = [b"", "é\n".encode(), b"\xff\0", b"x" * 5000]
    tensor = TensorProto(name="w", data_type=TensorProto.STRING, dims=[2, 2], string_data=items)
    assert rewritten(returning(tensor)).graph.initializer[0] == tensor


def sparse_model(shape, indices, *, as_node=False):
    size = ",".join(map(str, shape))
    model = parse(
        f"g (float[{shape[0]}] x) => (float[{size}] y) {{ t = Transpose(w)  y = Mul(t, x) }}"
    )
    values = numpy_helper.from_array(np.array([2, 3], np.float32), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), shape)
    if as_node:
        model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    else:
        model.graph.sparse_initializer.append(sparse)
    return model


@pytest.mark.parametrize("as_node", [False, True])
@pytest.mark.parametrize("indices", [[1, 7], [[0, 1], [2, 1]]])
@pytest.mark.parametrize("side", [3, 500])
def test_sparse_tensors_keep_their_values_and_their_size(side, indices, as_node):
    model = sparse_model([side, side], indices, as_node=as_node)
    result, x = planish.optimize(model), np.arange(side, dtype=np.float32)
    assert result.ByteSize() < 1000
    assert op_types(result).count("Constant") == (as_node and side > 3)
    np.testing.assert_array_equal(run(result, x=x)[0], run(model, x=x)[0])


@pytest.mark.parametrize("indices", [[1, 9], [-1, 2], [[0, 3], [1, 1]]])
def test_a_sparse_index_out_of_range_is_refused(indices):
    with pytest.raises(planish.PlanishError, match="'w' has an index outside its shape"):
        planish.optimize(sparse_model([3, 3], indices))


def test_any_nonzero_integer_is_a_true_boolean():
    tensor = onnx.TensorProto(data_type=onnx.TensorProto.BOOL, dims=[3], int32_data=[0, 2, 256])
    assert read_tensor(tensor, None).array().tobytes() == bytes([0, 1, 1])


@pytest.mark.parametrize("length", [1, 3])
def test_packed_data_must_fit_its_shape(length):
    tensor = onnx.TensorProto(data_type=onnx.TensorProto.INT4, dims=[4], int32_data=[1] * length)
    with pytest.raises(PlanishError, match="does not fit its shape"):
        read_tensor(tensor, None)
