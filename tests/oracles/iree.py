"""Compiles lowered models with IREE, and runs them."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.oracles.commands import Failed, script

FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)

Model = Callable[..., list[Any]]


def tool(name: str, *arguments: object) -> None:
    words = [str(script(name)), *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        lines = [line for line in done.stderr.splitlines() if "error" in line.lower()]
        raise Failed(f"{name}: {(lines or [done.stderr])[0].rpartition('error: ')[2][:110]}")


def compiled(text: Path) -> Path:
    module = text.with_suffix(".vmfb")
    try:
        tool("iree-compile", text, "-o", module, *FLAGS)
    except Failed:
        module.unlink(missing_ok=True)
        raise
    finally:
        text.unlink()  # twice the size of the weights
    return module


def through_planish(model: Path, work: Path, *flags: str, target: str = "linalg") -> Path:
    text = work / f"{model.stem}.{target}.mlir"
    tool("planish", "optimize", model, "--target", target, "-o", text, *flags)
    return compiled(text)


def load(path: Path) -> Model:
    """The module's entry function, running on the calling thread."""
    import iree.runtime

    config = iree.runtime.Config("local-sync")
    module = iree.runtime.VmModule.mmap(config.vm_instance, str(path))
    name = next(
        name for name in module.function_names if not name.startswith("__") and "$" not in name
    )
    function = iree.runtime.load_vm_module(module, config)[name]

    def run(*inputs: Any) -> list[Any]:
        results = function(*inputs)
        return [r.to_host() for r in (results if isinstance(results, tuple) else [results])]

    return run
