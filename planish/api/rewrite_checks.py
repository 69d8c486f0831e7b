"""The option `verify_rewrites`. Its code is imported only when it is asked for."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from planish.support.options import Section, switch

if TYPE_CHECKING:
    from planish.validation.summary import Tally


@dataclass(frozen=True)
class RewriteChecks:
    verify_rewrites: bool = switch(
        Section.REWRITES, "hold each rewrite to its rule's numerical class, and prove it with z3"
    )

    @cached_property
    def tally(self) -> Tally | None:
        if not self.verify_rewrites:
            return None
        from planish.validation.summary import Tally

        return Tally()

    def verifying(self) -> AbstractContextManager[None]:
        """Checks each rewrite that is made in the block, and counts it in `tally`."""
        if self.tally is None:
            return nullcontext()
        from planish.validation.validator import validating

        return validating(self.tally)
