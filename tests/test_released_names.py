"""What a release offered stays: `released_names.txt` may only grow.

Before a release, run this module to add the new names to it.
"""

import argparse
import inspect
from importlib import import_module
from pathlib import Path

import planish
from planish import extend
from planish.tools import cli
from planish.tools.opt import flags
from planish.transforms import registry
from planish.transforms.rewrite.passes import find_pass

RELEASED = Path(__file__).with_name("released_names.txt")


def command_flags():
    for command in cli.COMMANDS:
        parser = argparse.ArgumentParser()
        import_module(f"{cli.__name__}.commands.{command}").add_arguments(parser)
        yield from flags_of(f"planish {command}", parser)
    yield from flags_of("planish-opt", flags.new_parser())


def flags_of(command, parser):
    for action in parser._actions:
        for flag in action.option_strings:
            yield f"{command} {flag}"
            yield from (f"{command} {flag}={choice}" for choice in action.choices or ())


def python_names():
    for module in (planish, extend):
        for name in module.__all__:
            yield (qualified := f"{module.__name__}.{name}")
            if inspect.isfunction(member := getattr(module, name)):
                yield from (f"{qualified}({p})" for p in inspect.signature(member).parameters)
    yield from (f"planish.CheckResult.{name}" for name in planish.CheckResult.__annotations__)
    yield from (f"planish.extend.Pass({p})" for p in extend.Pipeline.option_types())
    for op in extend.nn.OPS:
        parts = (*(slot.name for slot in op.slots), *op.fields)
        yield from (f"op {op.name} nn.{op.__name__}", *(f"op {op.name}.{part}" for part in parts))


def current_names():
    yield from (*python_names(), *command_flags())
    yield from (f"target {name}" for name in registry.TARGETS)
    for name in registry.PASSES:
        yield f"pass {name}"
        yield from (f"rule {rule.name}" for rule in find_pass(name).all_rules())


def test_every_released_name_is_still_there():
    released = RELEASED.read_text(encoding="utf-8").splitlines()
    assert len(released) > 500
    assert sorted(set(released) - set(current_names())) == []


if __name__ == "__main__":
    names = {*RELEASED.read_text(encoding="utf-8").splitlines(), *current_names()}
    RELEASED.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")
