"""OpenCV's side of the child process. Only that process imports this module."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2

from planish.execution.session_setup import SessionSetup


class OpenCvSession:
    def __init__(self, path: str, setup: SessionSetup) -> None:
        self._net = cv2.dnn.readNetFromONNX(path)
        cv2.setNumThreads(setup.threads or -1)  # for the whole process; -1 is the default

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        for name, value in feeds.items():
            self._net.setInput(value, name)
        return list(self._net.forward(list(fetches)))
