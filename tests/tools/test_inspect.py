"""planish inspect."""

import json
from xml.etree import ElementTree

import onnx
import pytest

from planish.tools.cli import graphviz
from tests.helpers.programs import need

ODD = '<b>[red]&amp; "\\N" é\x1b'


@pytest.fixture
def model(tmp_path):
    proto = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        g (float[batch, 2] x, float[2] gain = {1, 2}) => (float[batch, ?] y)
        <int64[1] shift = {3}> {
            a = Mul(x, gain)   b = Relu(a)   c = Relu(b)   f = Cast <to = 1> (shift)
            y = Add(c, f)
        }""")
    proto.graph.node[1].name = ODD
    onnx.save(proto, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_json(planish, model):
    assert json.loads(planish("inspect", model, "--json").out) == {
        "opsets": {"ai.onnx": 17},
        "inputs": [
            {"name": "x", "type": "float32", "shape": ["batch", 2], "has_default": False},
            {"name": "gain", "type": "float32", "shape": [2], "has_default": True},
        ],
        "outputs": [{"name": "y", "type": "float32", "shape": ["batch", 2]}],
        "ops": {"Relu": 2, "Add": 1, "Cast": 1, "Mul": 1},
        "total_ops": 5,
        "multiply_adds": {
            "total": 0,
            "dims": [],
            "by_type": {},
            "costliest": [],
            "not_counted": {},
        },
        "weights": {
            "tensors": 2,
            "elements": 3,
            "bytes": 16,
            "bytes_by_type": {"float32": 8, "int64": 8},
            "largest": [
                {"name": "gain", "type": "float32", "shape": [2], "bytes": 8},
                {"name": "shift", "type": "int64", "shape": [1], "bytes": 8},
            ],
        },
    }


def test_tables(planish, model):
    rows = [line.split() for line in planish("inspect", model).out.splitlines()]
    assert ["x", "float32", "[batch,", "2]"] in rows and ["Relu", "2"] in rows


def texts(svg):
    return [node.text for node in ElementTree.parse(svg).findall(".//{*}text")]


def test_names_stay_text_in_a_picture(planish, model, tmp_path):
    need("dot")
    planish("inspect", model, "--draw", tmp_path / "g.SVG")
    assert {ODD.replace("\x1b", "\\x1b"), "Mul", "Add", "y"} <= set(texts(tmp_path / "g.SVG"))


def test_a_neighbourhood(planish, model, tmp_path):
    planish("inspect", model, "--draw", tmp_path / "g.dot", "--around", ODD, "--radius", 1)
    source = (tmp_path / "g.dot").read_text()
    assert (source.count("Relu"), source.count("Mul"), source.count("Add")) == (2, 1, 0)


def test_a_big_graph_is_cut(planish, model, tmp_path, monkeypatch):
    monkeypatch.setattr(graphviz, "MOST_BOXES", 4)
    err = planish("inspect", model, "--draw", tmp_path / "g.dot").err
    assert "only the first 4 of 8 nodes" in err
    assert (tmp_path / "g.dot").read_text().count("shape=box") == 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--draw", "g.svg"], "install Graphviz"),
        (["--draw", "g.svg", "--around", "gian"], "called 'gian'; did you mean 'gain'?"),
        (["--draw", "m.onnx"], "must end in .svg"),
        (["--around", "x"], "--around needs --draw"),
    ],
)
def test_errors(planish, model, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    assert message in planish("inspect", model, *flags, status=1).err
    assert list(tmp_path.iterdir()) == [model]
