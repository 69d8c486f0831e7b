"""docs/ops.md says what the op classes say."""

import re
import runpy

from planish.dialects import nn
from planish.formats.onnx.mappings import READERS
from tests.helpers import paths

DOCS = paths.ROOT / "docs"
PAGE = (DOCS / "ops.md").read_text(encoding="utf-8")


def test_the_page_is_current():
    is_current = runpy.run_path(str(DOCS / "generate_ops.py"))["render"]() == PAGE
    assert is_current, "docs/ops.md is out of date: run `python docs/generate_ops.py`"


def test_each_op_says_what_it_means():
    assert [op.name for op in nn.OPS if not op.__doc__] == []


def test_each_onnx_op_that_is_read_is_named():
    named = re.findall(r"\w+", " ".join(re.findall(r"ONNX: (.*)", PAGE)))
    assert {op_type for _, op_type in READERS} - set(named) == set(), (
        "add them to ONNX_FORMS in docs/generate_ops.py"
    )
