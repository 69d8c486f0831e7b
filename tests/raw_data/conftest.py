import socket

import pytest

from tests.helpers.programs import need_packages


@pytest.fixture(autouse=True)
def _with_the_extra_and_offline(monkeypatch):
    need_packages("transformers", "PIL", "soundfile", "soxr")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it used the network"))
