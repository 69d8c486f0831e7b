"""Installs the project and the example plugin as users do, with no network."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from tests.helpers.paths import ROOT

pytestmark = pytest.mark.slow

DEMO = ROOT / "examples" / "demo.mlir"
PLUGIN = ROOT / "examples" / "plugin"
OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")
SOURCES = ("planish", "dialects", "transforms", "tools")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, folder):
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--no-compile", "-t", folder, source)


@pytest.fixture
def repository(tmp_path):
    """A copy, so that the test sees uncommitted work and no build leaves files in the checkout."""
    copy = tmp_path / "repository"
    for folder in SOURCES:
        shutil.copytree(ROOT / folder, copy / folder, True, shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


def as_wheel(repository):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "-w", repository / "dist", repository)
    return next((repository / "dist").glob("*.whl"))


def as_git_url(repository):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *arguments, cwd=repository)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("packed", [as_wheel, as_git_url])
def test_commands_work_outside_the_checkout(packed, repository, tmp_path):
    folder = tmp_path / "installed"
    install(packed(repository), folder)
    assert {path.name.split("-")[0] for path in folder.iterdir()} == {"planish", "bin"}
    modules = [path for name in SOURCES for path in (ROOT / name).rglob("*.py")]
    places = (str(path.relative_to(ROOT)).removeprefix("planish" + os.sep) for path in modules)
    assert [place for place in places if not (folder / "planish" / place).exists()] == []

    def python(*arguments):
        # Without `site`, an editable install cannot stand in for a missing file.
        path = os.pathsep.join([str(folder), *site.getsitepackages()])
        environment = os.environ | {"PYTHONPATH": path}
        return run(sys.executable, "-S", *arguments, cwd=tmp_path, env=environment)

    assert "nn.leaky_relu" in python(folder / "bin" / "planish-opt", DEMO, "-p", "nn-pipeline")
    assert "nn.leaky_relu" in python("-m", "xdsl.tools.xdsl_opt", DEMO, "-p", "nn-pipeline")
    python(folder / "bin" / "planish", "optimize", DEMO, "-o", "demo.onnx")
    assert "LeakyRelu" in [node.op_type for node in onnx.load(tmp_path / "demo.onnx").graph.node]


def test_a_plugin_adds_an_op_and_a_rule(tmp_path):
    install(shutil.copytree(PLUGIN, tmp_path / "source"), tmp_path / "installed")
    path = os.pathsep.join([str(tmp_path / "installed"), str(ROOT)])

    def planish_opt(*arguments, **options):
        command = Path(sys.executable).with_name("planish-opt")
        return run(command, *arguments, env=os.environ | {"PYTHONPATH": path}, **options)

    fused = planish_opt(PLUGIN / "layer.mlir", "-p", "example-fuse")
    assert "%y = example.conv_relu %x, %w {" in fused
    assert planish_opt(PLUGIN / "layer.mlir", "-p", "nn-pipeline") == fused
    assert planish_opt(input=fused) == fused
