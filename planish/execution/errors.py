"""The two ways in which a model does not run."""

from planish.support.errors import PlanishError


class Unsupported(PlanishError):
    """The engine lacks an op or a type, which is no fault of the model."""


class Failed(PlanishError):
    """The model itself fails: to load, or on these inputs."""
