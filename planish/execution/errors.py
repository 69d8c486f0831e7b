"""The ways in which a model does not run."""

from planish.support.errors import PlanishError


class Unsupported(PlanishError):
    """The engine lacks an op or a type, which is no fault of the model."""


class Failed(PlanishError):
    """The model itself fails: to load, or on these inputs."""


class Crashed(Failed):
    """The model took the runtime's process down."""


class Hung(Failed):
    """The runtime did not finish a load or a run in the time that it had."""


class MissingKernel(Failed):
    """A runtime has no kernel for one of the model's ops, or for its types."""
