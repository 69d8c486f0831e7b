import pytest

from tests.fuzz.readers import READERS, is_accepted

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused(name, tmp_path):
    assert {is_accepted(name, seed, tmp_path) for seed in range(300)} == {True, False}
