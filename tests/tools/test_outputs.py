"""No command overwrites its inputs, or mixes its report into an output."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from planish.formats import models
from tests.formats.onnx.models import answer, save_external, weighted


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_external(weighted(), tmp_path / "m.onnx", "weights.bin")
    onnx.save(weighted(1), "other.onnx")
    models.save(models.load("m.onnx"), Path("m.mlir"))
    np.savez("in.npz", x=np.ones((1, 32), np.float32))
    np.save("x.npy", np.ones((1, 32), np.float32))
    Path("p.toml").write_text("opset = 18")
    Path("link.dot").symlink_to("m.onnx")
    Path("hard.npz").hardlink_to("other.onnx")
    Path("here").symlink_to(".")


def listing():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "run m.onnx -o m.onnx",
        "run m.onnx --save-inputs new.npz -o here/./m.onnx",
        "run m.onnx --save-inputs m.onnx",
        "run link.dot -o m.onnx",
        "run other.onnx -o hard.npz",
        "run m.onnx -o weights.bin",
        "run m.mlir -o m.mlir.safetensors",
        "run m.onnx in.npz -o in.npz",
        "run m.onnx --data x=x.npy --save-inputs x.npy",
        "run m.onnx -o new.npz --save-inputs here/new.npz",
        "inspect m.onnx --draw link.dot",
        "inspect link.dot --draw link.dot",
        "check m.onnx other.onnx --save-inputs m.onnx",
        "check m.onnx other.onnx --save-inputs other.onnx",
        "check m.onnx other.onnx --save-inputs weights.bin",
        "check m.onnx other.onnx --data in.npz --save-inputs in.npz",
        "optimize m.onnx weights.bin",
        "optimize m.mlir m.mlir.safetensors",
        "optimize m.onnx p.toml --target p.toml",
        "optimize m.onnx x.npy --freeze x=x.npy",
        "optimize m.onnx in.npz --check --data in.npz",
        "opt m.onnx -o weights.bin",
        "opt m.mlir -o m.mlir.safetensors",
        "opt m.mlir -o m.mlir --list-passes",
        "opt m.mlir -o p.toml -p nn-pipeline{target=p.toml}",
    ],
)
def test_an_output_that_would_destroy_a_file_is_refused(command, planish, planish_opt):
    before, (name, *rest) = listing(), command.split()
    status = 2 if name == "check" else 1
    said = planish_opt(*rest, status=1) if name == "opt" else planish(name, *rest, status=status)
    assert "error: cannot write" in said.err
    assert listing() == before


def test_a_model_may_replace_itself_under_another_spelling(planish):
    planish("optimize", "link.dot", "here/m.onnx")
    assert answer("m.onnx") == answer(weighted())


def test_an_empty_text_does_not_replace_an_output(planish):
    Path("empty.mlir").write_text("\n")
    before = listing()
    assert "the file is empty" in planish("optimize", "empty.mlir", "m.mlir", status=1).err
    assert listing() == before


def test_the_null_device_takes_two_outputs(planish):
    assert "y: " in planish("run", "m.onnx", "-o", "/dev/null", "--save-inputs", "/dev/null").out


def shell(line):
    """`planish` and `planish-opt` as processes, with real descriptors."""
    programs = {"planish-opt": "opt", "planish": "cli"}
    name, _, rest = line.partition(" ")
    code = f"import sys; from planish.tools.{programs[name]} import main; sys.exit(main())"
    done = subprocess.run(
        ["sh", "-c", f'"$0" -c "$1" {rest}', sys.executable, code], capture_output=True
    )
    assert b"Traceback" not in done.stderr and b"internal error" not in done.stderr
    return done


@pytest.mark.slow
@pytest.mark.parametrize("output", ["-", "/dev/stdout", "/dev/fd/1 >out", "/dev/stdout 2>&1"])
def test_a_model_on_standard_output_comes_alone(output, planish):
    done = shell(f"planish optimize m.onnx --explain --check --engine builtin -o {output}")
    planish("optimize", "m.onnx", "expected.onnx")
    assert (done.stdout or Path("out").read_bytes()) == Path("expected.onnx").read_bytes()
    assert (b"Total" in done.stderr) == ("2>&1" not in output)


@pytest.mark.parametrize(
    ("command", "key"),
    [("run m.onnx -o", "y"), ("check m.onnx other.onnx --engine builtin --save-inputs", "x")],
)
def test_arrays_on_standard_output_come_alone(command, key):
    written = shell(f"planish {command} /dev/stdout").stdout
    assert written.startswith(b"PK\3\4") and written[-22:].startswith(b"PK\5\6")
    assert list(np.load(io.BytesIO(written))) == [key]


def test_standard_output_can_be_appended_to():
    Path("log").write_bytes(b"kept")
    Path("out.npy").symlink_to("/dev/stdout")
    assert shell("planish run m.onnx in.npz -o out.npy >>log").returncode == 0
    with Path("log").open("rb") as log:
        assert log.read(4) == b"kept" and np.load(log).tolist() == answer(weighted())


def test_a_picture_or_text_on_standard_output_comes_alone():
    Path("out.dot").symlink_to("/dev/stdout")
    assert b"Total" in shell("planish inspect m.onnx --draw out.dot >out").stderr
    assert Path("out").read_text().rstrip().endswith("}")
    passes = "-p nn-infer-shapes,nn-infer-shapes --print-between-passes"
    done = shell(f"planish-opt m.mlir {passes} -o /dev/stdout")
    assert done.stdout.count(b"builtin.module") == done.stderr.count(b"builtin.module") == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("planish optimize m.onnx out.onnx >&- <&-", 0, b""),
        ("planish optimize m.onnx /dev/fd/1 >&-", 1, b"error: standard output is closed\n"),
        ("planish-opt m.mlir >&-", 1, b"error: standard output is closed\n"),
        ("planish-opt <&-", 1, b"error: standard input is closed\n"),
        ("planish-opt missing.mlir 2>&-", 1, b""),
        ("planish check m.onnx missing.onnx 2>/dev/full", 2, b""),
    ],
)
def test_a_closed_or_full_stream(line, status, message):
    done = shell(line)
    assert (done.returncode, done.stdout, done.stderr) == (status, b"", message)
    assert Path("out.onnx").exists() == (status == 0)
