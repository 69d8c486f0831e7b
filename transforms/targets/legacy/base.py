"""The base of the passes that lower to the legacy layers."""

from planish.transforms.engine.passes import BACK, Pass


class LegacyPass(Pass):
    phase = BACK

    def applies(self) -> bool:
        return self.target == "legacy"
