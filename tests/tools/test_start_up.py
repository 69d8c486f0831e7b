"""Tuning changes the whole process, so each program runs in a new one."""

import subprocess
import sys

DATACLASSES = """
import dataclasses, inspect

def attempt(action):
    try:
        return action()
    except Exception as error:
        return type(error).__name__, str(error)

for slots in (False, True):
    @dataclasses.dataclass(frozen=True, order=True, slots=slots)
    class Size:
        rows: int
        columns: int = 1

    class Child(Size):
        def __eq__(self, other):
            return super().__eq__(other)

    @dataclasses.dataclass(slots=slots)
    class Link:
        following: object = None

    cycle = Link()
    cycle.following = cycle
    for _ in range(2):  # the first call of a method, and a later one
        print(Child(1) == Child(1), Size(1) == Size(1), Size(1) == Size(2), Size(1) == 1)
        print(Size(1) < Size(2), len({Size(1), Size(1)}), attempt(lambda: hash(cycle)))
        print(Size(2), Child(3), cycle, dataclasses.replace(Size(1), columns=4))
        print(attempt(lambda: setattr(Size(1), "rows", 2)))
        print(attempt(lambda: Size(1).__setattr__(name="rows", value=2)))
        print(attempt(lambda: delattr(Size(1), "rows")))
        print(attempt(lambda: setattr(Child(1), "other", 2)))
        print(Size.__doc__, inspect.signature(Size), Size.__eq__.__qualname__)
"""


def printed(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True)


def test_dataclasses_behave_as_they_do_without_tuning():
    tuning = "from planish.tools.start_up import tune_process; tune_process()"
    expected = printed(DATACLASSES)
    assert "FrozenInstanceError" in expected
    assert printed(tuning + DATACLASSES) == expected
