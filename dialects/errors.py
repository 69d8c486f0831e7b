"""How an op says what is wrong with it."""

from xdsl.utils.exceptions import VerifyException


class InvalidOp(VerifyException):
    """An op's operands or fields contradict its definition."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InvalidOp(message)
