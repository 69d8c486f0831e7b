"""Keras models, converted by tf2onnx."""

from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf2onnx
from keras import layers


def _export(path: Path, make: Callable[[], keras.Model], operand: tf.TensorSpec) -> None:
    keras.utils.set_random_seed(0)
    model, rng = make(), np.random.default_rng(0)
    weights = model.get_weights()
    for weight in weights:  # an optimizer would delete zero biases and unit norms
        if weight.ndim == 1 and weight.dtype.kind == "f":
            weight += (0.1 * rng.random(weight.shape)).astype(weight.dtype)
    model.set_weights(weights)
    function = tf.function(lambda x: {"y": model(x, training=False)}, input_signature=[operand])
    tf2onnx.convert.from_function(function, [operand], opset=17, output_path=str(path))


def keras_mobilenetv3(path: Path) -> None:
    def make() -> keras.Model:
        return keras.applications.MobileNetV3Small(
            (64, 64, 3), alpha=0.35, weights=None, classes=10, classifier_activation=None
        )

    _export(path, make, tf.TensorSpec([None, 64, 64, 3], "float32", "image"))


def keras_transformer(path: Path) -> None:
    def make() -> keras.Model:
        ids = keras.Input((None,), dtype="int32")
        x = layers.Embedding(256, 32)(ids)
        for _ in range(2):
            x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 8)(x, x))
            hidden = layers.Dense(64, lambda t: keras.activations.gelu(t, approximate=True))(x)
            x = layers.LayerNormalization()(x + layers.Dense(32)(hidden))
        return keras.Model(ids, layers.Dense(3)(layers.GlobalAveragePooling1D()(x)))

    _export(path, make, tf.TensorSpec([None, None], "int32", "input_ids"))
