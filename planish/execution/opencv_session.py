"""OpenCV's side of the child process. Only that process imports this module."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2


class OpenCvSession:
    def __init__(self, path: str, *, optimized: bool) -> None:
        self._net = cv2.dnn.readNetFromONNX(path)

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        for name, value in feeds.items():
            self._net.setInput(value, name)
        return list(self._net.forward(list(fetches)))
