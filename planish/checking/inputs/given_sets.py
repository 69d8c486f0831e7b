"""Whole sets of inputs from `--data`, for measuring a model's ranges."""

import os
from collections.abc import Mapping
from pathlib import Path

from planish.checking.inputs.data import Data, given_inputs
from planish.checking.inputs.generate import InputGenerator
from planish.checking.inputs.samples import MOST_SAMPLES, sample_files
from planish.checking.inputs.trials import ORDINARY
from planish.dialects import dims
from planish.dialects.cache_ports import PAST_LENGTH
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds

_GENERATED_SIZES = (8,)


def split_sets(data: Data) -> list[Data]:
    """Splits data into sets: one for each file in a folder. Other files go with every set."""
    if isinstance(data, Mapping):
        return [data]
    items = [data] if isinstance(data, str | os.PathLike) else data
    shared = [item for item in items if not Path(item).is_dir()]
    files = [file for item in items if Path(item).is_dir() for file in sample_files(Path(item))]
    return [[file, *shared] for file in files[:MOST_SAMPLES]] or [shared]


def input_sets(data: Data, model: LoadedModel) -> list[Feeds]:
    """Reads each set. Missing inputs are generated as for a check, and a missing cache is empty."""
    sets: list[Feeds] = []
    for number, each in enumerate(split_sets(data)):
        feeds = given_inputs(each, model.inputs)
        if any(port.name not in feeds and port.default is None for port in model.inputs):
            generator = InputGenerator(model, feeds)
            no_past = {s: 0 for s in generator.dimensions.symbols if dims.label(s) == PAST_LENGTH}
            sizes = generator.dimensions.choose(1, _GENERATED_SIZES, no_past)
            feeds = generator.make(sizes, ORDINARY, number)
        sets.append(feeds)
    return sets
