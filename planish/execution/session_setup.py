"""How a runtime is to load a model. The parent and the child process both import this."""

from typing import NamedTuple


class SessionSetup(NamedTuple):
    """By default, a session for checking: the graph as it is written, in full precision."""

    optimized: bool = False
    is_deployed: bool = False
    """Whether every default is the runtime's own, such as OpenVINO's bfloat16."""
    threads: int | None = None
    """None leaves their number to the runtime."""


def as_deployed(threads: int | None = None) -> SessionSetup:
    """The session that an application gets."""
    return SessionSetup(optimized=True, is_deployed=True, threads=threads)


FOR_CHECKING = SessionSetup()
