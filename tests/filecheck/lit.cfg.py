import os
import shutil
import sys
from pathlib import Path

import lit.formats

config = globals()["config"]  # lit defines it before it runs this file

config.name = "planish"
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.test_format = lit.formats.ShTest()
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(__file__).parents[2] / "build" / "lit")
config.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

# In CI a missing mlir-opt fails its cases, and elsewhere it skips them.
mlir_opt = shutil.which("mlir-opt-22") or shutil.which("mlir-opt")
if mlir_opt or os.environ.get("CI"):
    config.available_features.add("mlir-opt")
config.substitutions.append(("%mlir-opt", mlir_opt or "mlir-opt-22"))
validation = "--tosa-attach-target=profiles=pro_int,pro_fp --tosa-validate=strict-op-spec-alignment"
config.substitutions.append(("%validate-tosa", f"{validation} -o /dev/null"))
if "PYTHONPATH" in os.environ:
    config.environment["PYTHONPATH"] = os.environ["PYTHONPATH"]
