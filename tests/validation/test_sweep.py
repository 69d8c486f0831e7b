"""A seeded sample of `python -m tests.sweep_rewrites`."""

import random

import pytest

from tests.helpers.lit_cases import FILES, cases_of
from tests.sweep_rewrites import Sweeper, variants

pytestmark = pytest.mark.slow


def test_lit_cases_keep_their_class_in_other_types_and_with_edge_constants():
    sweeper, choose = Sweeper(), random.Random(0)
    for path in (path for path in FILES if "conversion" not in path.parts):
        with cases_of(path) as cases:
            for chunk, passes in choose.sample(cases, min(len(cases), 2)):
                if found := list(variants(chunk)):
                    sweeper.run(*choose.choice(found), path, passes)
    assert sweeper.failures == {}
    assert sweeper.counts["only tested"] > 50
