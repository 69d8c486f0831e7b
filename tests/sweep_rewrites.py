"""Verifies the rewrites of the lit cases, also in other types and with edge values as constants.

    python -m tests.sweep_rewrites [--prove] [--as-written] [PART OF A PATH ...]

It prints the shortest failure of each rule. `tests/validation/test_sweep.py` runs a seeded sample.
"""

import argparse
import re
import sys
import traceback
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from planish.dialects import dtypes
from planish.support.errors import PlanishError
from planish.transforms.rewrite.run import Run
from planish.validation.failure import WrongRewrite
from planish.validation.validator import Validator
from tests.helpers.lit_cases import FILES, cases_of, given_in, run_case

OTHER_TYPES = {"f32": ("f16", "bf16", "f64", "i8", "ui8", "i64"), "i32": ("i8", "ui8", "i64")}
SPLAT = re.compile(r"dense<([-+.\w]+)> : tensor<(?:\d+x)*(b?f\d+|u?i(?:8|16|32|64))>")


def retyped(chunk):
    for old, others in OTHER_TYPES.items():
        for new in others if old in chunk else ():
            text = re.sub(rf"(?<=[x<]){old}\b", new, chunk)
            if new[0] in "iu":
                literals = rf"dense<[^>]*>(?= : tensor<[\dx]*{new}>)"
                text = re.sub(literals, lambda m: re.sub(r"\.\d*(e[-+]?\d+)?", "", m[0]), text)
            yield f"in {new}", text


def edge_literals(name):
    dtype = dtypes.named(name)
    if not dtype.is_float:
        low, high = dtype.extremes
        return map(str, dict.fromkeys((0, 1, max(low, -1), low, high)))
    limits = dtype.limits
    edges = (0.0, -0.0, 1, -1, 3, limits.smallest_subnormal, limits.max, np.inf, -np.inf, np.nan)
    bits = np.array(edges, float).astype(dtype.numpy).view(f"u{dtype.bits // 8}")
    return (f"0x{pattern:0{dtype.bits // 4}X}" for pattern in bits.tolist())


def with_edge_constants(chunk):
    for splat in SPLAT.finditer(chunk):
        # A huge size or count would only fill the memory.
        for literal in edge_literals(splat[2]) if splat[2] != "i64" else ():
            text = chunk[: splat.start(1)] + literal + chunk[splat.end(1) :]
            yield f"with {literal} for {splat[1]}", text


def variants(chunk):
    yield from retyped(chunk)
    yield from with_edge_constants(chunk)


@dataclass
class Sweeper:
    proves: bool = False
    known: dict = field(default_factory=dict)
    failures: dict = field(default_factory=dict)
    """The messages, by the rule or the error at fault."""
    counts: Counter = field(default_factory=Counter)
    rules: set = field(default_factory=set)

    def run(self, label, text, path, passes):
        validator = Validator(self.proves, given=given_in(text), known=self.known)
        run = Run([validator])
        try:
            run_case(text, path, passes, run)
            self.counts["programs"] += 1
        except WrongRewrite as error:
            self.failures.setdefault(error.rule, []).append(f"{label}: {error}")
        except PlanishError:
            self.counts["refused programs"] += 1
        except Exception as error:
            message = f"{label}: {path}\n{traceback.format_exc(-4)}"
            self.failures.setdefault(repr(error)[:60], []).append(message)
        self.rules |= set(run.fired)
        for verdicts in validator.verdicts.values():
            self.counts.update({verdict.value: count for verdict, count in verdicts.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[""], help="sweep only the paths with these")
    parser.add_argument("--prove", action="store_true", help="ask the solver too")
    parser.add_argument("--as-written", action="store_true", help="leave out the variants")
    flags = parser.parse_args()
    sweeper = Sweeper(flags.prove)
    for path in (path for path in FILES if any(part in str(path) for part in flags.parts)):
        with cases_of(path) as cases:
            for chunk, passes in cases:
                others = () if flags.as_written else variants(chunk)
                for label, text in (("as written", chunk), *others):
                    sweeper.run(label, text, path, passes)
    for name, messages in sweeper.failures.items():
        messages.sort(key=len)
        print(f"== {name}, {len(messages)} times\n{messages[0]}")
        print(*(f"  also {message.splitlines()[0]}\n" for message in messages[1:6]), sep="")
    print(f"{len(sweeper.rules)} rules:", ", ".join(f"{n} {k}" for k, n in sweeper.counts.items()))
    return bool(sweeper.failures)


if __name__ == "__main__":
    sys.exit(main())
