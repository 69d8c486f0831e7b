"""One folder for each target. Its `__init__` says where its class and its own passes are."""

from planish.transforms.targets import legacy, linalg, onnx, onnxruntime, portable, profile, tosa

NAMED = {
    "onnx": portable,
    **dict.fromkeys(profile.SHIPPED, profile),
    "legacy": legacy,
    "linalg": linalg,
    "tosa": tosa,
}
"""By the name that `--target` takes."""

FROM_FILE = profile

FOLDERS = (onnx, onnxruntime, portable, legacy, profile, linalg, tosa)
