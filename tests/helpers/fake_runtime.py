"""A runtime for the child process that misbehaves on request: each fetch names an action."""

import os
import time
import weakref
from pathlib import Path

from planish.execution import onnxruntime_session

LOADED = weakref.WeakSet()


class Session:
    is_corrupt = False

    def __init__(self, path, setup):
        print("noise while loading", flush=True)
        self.name = Path(path).name
        LOADED.add(self)

    def run(self, fetches, feeds):
        return [self.fetch(name, feeds) for name in fetches]

    def fetch(self, name, feeds):
        if name == "abort" or Session.is_corrupt:
            os.write(2, b"last words\n")
            os.abort()
        if name == "hang":
            Path(feeds["file"]).write_text(str(os.getpid()))
            time.sleep(120)
        Session.is_corrupt = name == "corrupt"
        known = {"pid": os.getpid(), "loaded": [s.name for s in LOADED], "corrupt": None}
        if name not in known | feeds:
            raise ValueError("no such output")
        return (known | feeds)[name]


class FaultyOptimizer(onnxruntime_session.OnnxRuntimeSession):
    """ONNX Runtime, but a node's name says what a default session does wrong."""

    def __init__(self, path, setup):
        super().__init__(path, setup)
        self.contents = Path(path).read_bytes() if setup.optimized else b""
        if b"fails_to_load" in self.contents:
            raise RuntimeError("a fusion failed")

    def run(self, fetches, feeds):
        rows = len(feeds["x"])
        if b"fails_on_%d" % rows in self.contents:
            raise RuntimeError("a fused kernel failed")
        factor = -1 if b"is_wrong" in self.contents else 1.02 if b"is_off" in self.contents else 1
        return [value * factor for value in super().run(fetches, feeds)]
