"""Runs lowered functions with upstream MLIR alone: `mlir-opt`, then `mlir-runner`."""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from planish.dialects.dtypes import dtype_of
from planish.dialects.literals import spell_elements
from planish.dialects.weights import InMemory
from tests.oracles.commands import Failed

TO_LLVM = (
    *("--one-shot-bufferize=bufferize-function-boundaries", "--convert-linalg-to-loops"),
    *("--expand-strided-metadata", "--lower-affine", "--arith-expand", "--convert-math-to-funcs"),
    *("--convert-scf-to-cf", "--convert-math-to-libm", "--convert-to-llvm"),
    "--reconcile-unrealized-casts",
)

PRINTING = """
func.func private @printI64(i64)
func.func private @printNewline()
func.func private @print(%number: i64) {
  call @printI64(%number) : (i64) -> ()
  call @printNewline() : () -> ()
  return
}
"""


def tool(name):
    if (path := shutil.which(f"{name}-22") or shutil.which(name)) is None:
        raise Failed(f"{name} is not installed")
    return path


def command(*words, text=None):
    done = subprocess.run(list(map(str, words)), input=text, capture_output=True, text=True)
    if done.returncode:
        raise Failed(done.stderr[:1500])
    return done.stdout


def run(text, calls, *, loops_grow=False):
    """The results of each call, which is a function of the module in `text` and its arguments.

    Integers come back without a sign.
    """
    types = dict.fromkeys(t for function, _ in calls for t in function.function_type.outputs)
    printers = {type: f"print_{index}" for index, type in enumerate(types)}
    driver = [PRINTING, *(_printer(name, type) for type, name in printers.items())]
    driver += [_caller(f"call_{i}", *call, printers) for i, call in enumerate(calls)]
    each = (f"call @call_{i}() : () -> ()" for i in range(len(calls)))
    driver += ["func.func @run_all() {", *each, "return }"]
    head, _, rest = text.partition("{\n")
    bufferize = TO_LLVM[0] + " allow-return-allocs-from-loops" * loops_grow
    low = command(
        tool("mlir-opt"), bufferize, *TO_LLVM[1:], text="\n".join([head + "{", *driver, rest])
    )
    runner = tool("mlir-runner")
    library = next(Path(runner).resolve().parents[1].glob("lib/libmlir_c_runner_utils.*"))
    options = ("-e", "run_all", "-entry-point-result=void", f"-shared-libs={library}")
    numbers = map(int, command(runner, *options, text=low).split())
    return [[_read(numbers, t) for t in function.function_type.outputs] for function, _ in calls]


def _caller(name, function, arguments, printers):
    inputs, outputs = function.function_type.inputs, function.function_type.outputs
    lines = [f"func.func private @{name}() {{"]
    for i, (array, type) in enumerate(zip(arguments, inputs, strict=True)):
        static = f"tensor<{''.join(f'{n}x' for n in array.shape)}{type.element_type}>"
        data = array.view(f"i{array.itemsize}") if dtype_of(array).kind == "u" else array
        data = array.astype(np.int8) if dtype_of(array).bits == 4 else data
        lines.append(f"%c{i} = arith.constant dense<{spell_elements(InMemory(data))}> : {static}")
        lines.append(f"%a{i} = tensor.cast %c{i} : {static} to {type}")
    given = ", ".join(f"%a{i}" for i in range(len(inputs)))
    lines.append(f"%r:{len(outputs)} = call @{function.sym_name.data}({given})")
    lines.append(f": {function.function_type}")
    lines += [f"call @{printers[t]}(%r#{i}) : ({t}) -> ()" for i, t in enumerate(outputs)]
    return "\n".join([*lines, "return }"])


def _printer(name, type):
    """Prints the sizes, and then the bits of each element."""
    axes, element = range(type.get_num_dims()), type.element_type
    lines = [f"func.func private @{name}(%x: {type}) {{"]
    lines += [f"%k{i} = arith.constant {i} : index" for i in range(len(axes) + 2)]
    for i in axes:
        lines.append(f"%n{i} = tensor.dim %x, %k{i} : {type}")
        lines.append(f"%size{i} = arith.index_cast %n{i} : index to i64")
        lines.append(f"call @print(%size{i}) : (i64) -> ()")
    lines += [f"scf.for %i{i} = %k0 to %n{i} step %k1 {{" for i in axes]
    lines.append(f"%e = tensor.extract %x[{', '.join(f'%i{i}' for i in axes)}] : {type}")
    lines.append(f"%bits = arith.bitcast %e : {element} to i{element.bitwidth}")
    widening = "bitcast" if element.bitwidth == 64 else "extui"
    lines.append(f"%number = arith.{widening} %bits : i{element.bitwidth} to i64")
    lines.append("func.call @print(%number) : (i64) -> ()")
    return "\n".join([*lines, "}" * len(axes), "return }"])


def _read(numbers, type):
    shape = [next(numbers) for _ in range(type.get_num_dims())]
    bits = np.array([next(numbers) for _ in np.ndindex(*shape)], np.int64).reshape(shape)
    return bits.astype(f"u{max(type.element_type.bitwidth // 8, 1)}")
