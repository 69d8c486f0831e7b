"""OpenCV's side of the child process. Only that process imports this module."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import cv2

from planish.execution.session_setup import SessionSetup


class OpenCvSession:
    def __init__(self, path: str, setup: SessionSetup) -> None:
        self._net = cv2.dnn.readNetFromONNX(path)
        if self._net.empty():
            raise ValueError(_why_not_loaded(path))
        cv2.setNumThreads(setup.threads or -1)  # for the whole process; -1 is the default

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        for name, value in feeds.items():
            self._net.setInput(value, name)
        return list(self._net.forward(list(fetches)))


def _why_not_loaded(path: str) -> str:
    """Loads the model again, since only OpenCV's most detailed log names the node at fault."""
    logging, log = cv2.utils.logging, os.dup(2)
    level = logging.setLogLevel(logging.LOG_LEVEL_DEBUG)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as file:
        try:
            for stream in 1, 2:
                os.dup2(file.fileno(), stream)
            cv2.dnn.readNetFromONNX(path)
        finally:
            logging.setLogLevel(level)
            for stream in 1, 2:
                os.dup2(log, stream)
            os.close(log)
        file.seek(0)
        entries = re.split(r"^\[ ?[A-Z]+:.*?\] global \S+ \w+ ", file.read(), flags=re.MULTILINE)
    named = (entry for entry in entries if re.search(r"(processing|,) node '", entry))
    return next(named, entries[-1]).replace(path, "").strip() or "it cannot load the model"
