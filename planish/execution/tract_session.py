"""tract's side of the child process. Only that process imports this module."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

os.environ["RUST_BACKTRACE"] = "0"  # or each error ends in one

import tract

from planish.execution.session_setup import SessionSetup


class TractSession:
    def __init__(self, path: str, setup: SessionSetup) -> None:
        model = tract.onnx().load(path)
        self._inputs = [model.input_name(index) for index in range(model.input_count())]
        self._runnable = model.into_model().into_runnable()

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        """Returns the outputs in their order, which is that of `fetches`: tract renames them."""
        return list(map(_as_array, self._runnable.run([feeds[name] for name in self._inputs])))


def _as_array(tensor: Any) -> Any:
    try:
        return tensor.to_numpy().copy()
    except tract.TractError:  # integers that come from a shape have a type of their own
        return tensor.convert_to(tract.DatumType.I64).to_numpy().copy()
