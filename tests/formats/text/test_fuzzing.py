"""Damaged files are refused with a PlanishError, or read as something that prints and reads again.

FUZZ_ROUNDS makes the search longer.
"""

import io
import os
import random
import re
from contextlib import suppress

import numpy as np

from planish.dialects.weights import InMemory
from planish.formats import safetensors
from planish.formats.text.printer import print_module
from planish.formats.text.reader import new_context, parse_module
from planish.support.errors import PlanishError
from tests.helpers import paths

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))
SAMPLES = paths.FILECHECK / "tools" / "round-trip.mlir"
TOKEN = re.compile(r'"[^"\n]*"|[%#!@^]?[A-Za-z_][\w.]*|\d+|\s+|.')
ODD = [
    "0",
    "-1",
    "9" * 30,
    "1.0e999",
    "0x",
    '""',
    '"\\FF"',
    "é",
    "²",
    "\0",
    "?",
    "*",
    "none",
    "{-#",
]


def read(text):
    return parse_module(text, "fuzz.mlir", new_context(allow_unregistered=True))


def damaged(pieces, spares, generator):
    pieces = list(pieces)
    for _ in range(generator.choice((1, 1, 2))):
        at = generator.randrange(len(pieces))
        pieces[at : at + generator.randrange(3)] = generator.sample(spares, generator.randrange(2))
    return pieces


def test_text():
    generator, accepted = random.Random(0), 0
    parts = re.sub(r"// (?!-----).*\n", "", SAMPLES.read_text()).split("// -----")
    parts += [print_module(read(part), generic=True, debuginfo=True) for part in parts]
    seeds = [TOKEN.findall(part) for part in parts]
    spares = sorted({token for seed in seeds for token in seed}) + ODD * 3
    for _ in range(ROUNDS):
        text = "".join(damaged(generator.choice(seeds), spares, generator))
        try:
            module = read(text)
        except PlanishError as error:
            assert error.place.startswith("fuzz.mlir"), text
            continue
        accepted += 1
        printed = print_module(module, generic=True, debuginfo=True)
        assert print_module(read(printed), generic=True, debuginfo=True) == printed, text
        read(print_module(module))
    assert 0 < accepted < ROUNDS


def test_safetensors(tmp_path):
    arrays = {"a": np.ones((2, 3), "f"), "s": np.array([b"x", b"yz"], object), "e": np.ones((0,))}
    tensors = {key: InMemory(array) for key, array in arrays.items()}
    safetensors.write(stream := io.BytesIO(), tensors)
    whole, generator, accepted = stream.getvalue(), random.Random(0), 0
    end = 8 + int.from_bytes(whole[:8], "little")
    seed = TOKEN.findall(whole[8:end].decode())
    spares = [*seed, *ODD, "null", "true", "[]", "{}", "[" * 5000, "9" * 5000]
    for _ in range(ROUNDS):
        header = "".join(damaged(seed, spares, generator)).encode()
        data = len(header).to_bytes(8, "little") + header + whole[end:]
        data = bytes(damaged(data, range(256), generator)) if generator.random() < 0.3 else data
        (path := tmp_path / "w").write_bytes(data)
        with suppress(PlanishError):
            for key, entry in safetensors.read(path).items():
                wanted = tensors.get(key, entry)
                if (found := entry.read_as(wanted.dtype, wanted.shape)) is not None:
                    assert found.array().shape == wanted.shape
                    accepted += 1
    assert accepted
