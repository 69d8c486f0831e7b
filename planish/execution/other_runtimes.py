"""The engines that models are deployed on, but that do not serve as the reference of a check."""

import re

from planish.execution.errors import Failed
from planish.execution.runtime import RuntimeRunner

_LONGEST_CAUSE = 400


class _OtherRuntime(RuntimeRunner):
    is_reference = False
    noise: str
    """Matches the parts of an error that say nothing of the model."""

    def error_for(self, message: str) -> Failed:
        return Failed(f"{self.title}: {re.sub(self.noise, '', message)[:_LONGEST_CAUSE]}")


class OpenVino(_OtherRuntime):
    engine = "openvino"
    title = "OpenVINO"
    session_class = "planish.execution.openvino_session:OpenVinoSession"
    noise = r"(Exception from|Check '.*?' failed at) \S+:\d+: "


class OpenCv(_OtherRuntime):
    engine = "opencv"
    title = "OpenCV"
    session_class = "planish.execution.opencv_session:OpenCvSession"
    noise = r"OpenCV\(.*?\) \S+:\d+: error: | in function '.*?'"


class Tract(_OtherRuntime):
    engine = "tract"
    title = "tract"
    session_class = "planish.execution.tract_session:TractSession"
    noise = r" Stack backtrace.*"
