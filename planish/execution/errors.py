"""The two ways in which a model does not run."""

from planish.support.errors import PlanishError


class Unsupported(PlanishError):
    """The engine lacks something. That shows nothing about the model."""


class Failed(PlanishError):
    """The model itself fails: to load, or on these inputs."""
