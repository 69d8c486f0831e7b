"""Remembers the answers of a recursive analysis, and lets it follow a graph of any depth."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")

_MOST_NESTED = 32
"""Bounds the use of Python's stack. It has no effect on the answers."""


class _TooDeep(Exception):
    pass


class Memo(Generic[Question, Answer]):
    """Calls `find`, which may ask this memo in turn. One memo serves one state of the graph."""

    def __init__(self, find: Callable[[Question], Answer]) -> None:
        self._find = find
        self._answers: dict[Question, Answer] = {}
        self._open: list[Question] = []

    def __call__(self, question: Question) -> Answer:
        if question in self._answers:
            return self._answers[question]
        if self._open:
            return self._answer(question)
        pending = [question]
        while pending:
            try:
                self._answer(pending.pop())
            except _TooDeep:  # the open questions are asked anew, the innermost first
                pending += self._open
            finally:
                self._open.clear()
        return self._answers[question]

    def _answer(self, question: Question) -> Answer:
        self._open.append(question)
        if len(self._open) > _MOST_NESTED:
            raise _TooDeep
        self._answers[question] = self._find(question)
        return self._answers[self._open.pop()]
