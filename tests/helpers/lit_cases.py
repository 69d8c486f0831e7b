"""Runs the lit cases of the passes in this process, for a listener to watch."""

import argparse
import ast
import re
import shlex
from contextlib import contextmanager
from functools import partial

from xdsl.passes import PassPipeline
from xdsl.transforms import get_all_passes

from planish.dialects import plugins
from planish.formats.text.reader import new_context, parse_module, verify_module
from planish.support.errors import PlanishError
from planish.transforms import registry
from planish.transforms.rewrite.passes import Pass, find_pass
from planish.transforms.rewrite.run import Run
from planish.validation.failure import WrongRewrite
from tests.helpers import paths

FOLDER = paths.FILECHECK
FILES = sorted(
    path
    for room in ("transforms", "conversion", "quantization")
    for path in (FOLDER / room).rglob("*.mlir")
    if "Inputs" not in path.parts
)


def pipelines(text):
    """The passes of each RUN line that gives the file itself to planish-opt."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-p", "--passes", action="append")
    found = []
    for line in re.findall(r"RUN: *(.*)", re.sub(r"\\\n.*?RUN:", " ", text)):
        if re.match(r"planish-opt [^|]*%s", line):
            commands = " ".join(re.findall(r"planish-opt ([^|]*)", line))
            words = shlex.split(re.sub(r"(?<!\S)--?((?:convert-)?nn-\S+)", r"-p \1", commands))
            found.append(",".join(parser.parse_known_args(words)[0].passes or ()))
    known = get_all_passes() | {name: partial(find_pass, name) for name in registry.PASSES}
    return [PassPipeline.parse_spec(known, spec).passes for spec in dict.fromkeys(found) if spec]


def chunks(text):
    """Each with blank lines before it, so that messages give the line in the file."""
    line = 0
    for chunk in re.split(r"(?m)^// -----$", text):
        yield "\n" * line + chunk
        line += chunk.count("\n")


def given_in(chunk):
    """The values that a case names for its arguments, as in `// INPUT: %shape = [2, 3]`."""
    given = re.findall(r"// INPUT: %(\w+) = (.*)", chunk)
    return {name: ast.literal_eval(value) for name, value in given}


@contextmanager
def cases_of(path):
    """Gives each chunk of a file with the passes of each RUN line, while its plugins are loaded."""
    text = path.read_text(encoding="utf-8").replace("%S", str(path.parent))
    with plugins.loading(re.findall(r"--load-plugin (\S+)", text)):
        runs = pipelines(text)
        assert runs or "// NOT-INTERPRETED: " in text, f"{path} has no `RUN: planish-opt %s -p ...`"
        yield [(chunk, passes) for passes in runs for chunk in chunks(text)]


def run_case(chunk, path, passes, run):
    context = new_context(allow_unregistered=True)
    module = parse_module(chunk, str(path), context)
    for pass_ in passes:
        if isinstance(pass_, Pass):
            pass_.run_alone(module, run)
        else:
            pass_.apply(context, module)
        verify_module(module)


def run_file(path, make_listener=None):
    """The names of the rules that fired. `make_listener` gets the text of each chunk."""
    fired = set()
    with cases_of(path) as cases:
        for chunk, passes in cases:
            run = Run([make_listener(chunk)] if make_listener else [])
            try:
                run_case(chunk, path, passes, run)
            except PlanishError as error:
                if "expected-error" not in chunk or isinstance(error, WrongRewrite):
                    raise
            fired |= set(run.fired)
    return fired
