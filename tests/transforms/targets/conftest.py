import pytest


@pytest.fixture
def profile(tmp_path):
    def write(text, name="npu.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write
