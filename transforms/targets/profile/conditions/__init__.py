"""What an op's `needs` can ask for: the limits that relate several of its parts."""

from planish.transforms.targets.profile.conditions import forms, neighbours, shapes
from planish.transforms.targets.profile.conditions.base import CONDITIONS, Condition

__all__ = ["CONDITIONS", "Condition", "forms", "neighbours", "shapes"]
