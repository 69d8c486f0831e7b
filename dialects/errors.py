"""How an op says what is wrong with it."""

from xdsl.utils.exceptions import VerifyException


class InvalidOp(VerifyException):
    """An op's operands or fields contradict its definition."""


class PastLimit(InvalidOp):
    """The op may be valid in its format, but it is past a limit that Planish states."""


class DynamicSize(InvalidOp):
    """The op could be built if a size were fixed."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InvalidOp(message)
