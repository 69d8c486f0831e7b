"""Sets up a target whose result is a folder, for `optimize` and `quantize`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from planish.api.optimizer import Optimizer
from planish.api.options import OutputOptions
from planish.api.writers import Writer, file_writer
from planish.formats import models
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.support.options import Given, filled
from planish.transforms import registry
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import target_kind

if TYPE_CHECKING:
    from planish.execution.loaded_model import LoadedModel
    from planish.repair.packages import Delivery, Package


@dataclass
class PackagedJob:
    package: Package
    optimizer: Optimizer
    """It makes the model in the folder."""
    given: Given
    save: Writer

    @staticmethod
    def of(model: models.Model, given: Given, path: Path | None) -> PackagedJob | None:
        """Returns None for a target whose result is one model."""
        name, bits = filled(Options, given).target, filled(OutputOptions, given).cache_bits
        if (packaging := target_kind(name).packaging) is None:
            if bits is None:
                return None
            others = (option("target", n) for n in registry.TARGETS if target_kind(n).packaging)
            raise PlanishError(f"{option('cache_bits')} applies only to {' or '.join(others)}")
        writes = f"{option('target', name)} writes a folder"
        if path is None:
            raise PlanishError(f"{writes}, so only the commands take it")
        if models.is_model_file(path):
            raise PlanishError(f"{writes}, so name that, and not a model's file", str(path))
        enable = *filled(Options, given).enable, *packaging.enable
        given = {**given, "target": packaging.inner_target, "enable": enable}
        optimizer = Optimizer.of(model, given)
        package: Package = registry.load(packaging.place)(optimizer.path, path, bits)
        with optimizer.located():
            surgery = package.surgery(optimizer.surgery)
        save = file_writer(given, Path("model.onnx"))
        return PackagedJob(package, replace(optimizer, surgery=surgery), given, save)

    def original(self, loaded: ModuleOp) -> LoadedModel:
        """Call it before the passes change the `loaded` model, as a pipe cannot be read again."""
        from planish.execution.loaded_model import LoadedModel
        from planish.execution.subgraph import duplicate

        optimizer, copy = self.optimizer, duplicate(loaded)
        cuts = optimizer.surgery.before_cache
        if not (cuts.inputs or cuts.outputs or cuts.freeze):
            return LoadedModel(copy, None, optimizer.path)
        with optimizer.located():
            cuts.apply(copy, Run(), optimizer.options)
        return LoadedModel(copy)

    def deliver(self, module: ModuleOp, original: LoadedModel, run: Run, **more: Any) -> Delivery:
        """Tries and writes the folder. A failure raises, unless it is that of `check`."""
        from planish.repair.packages import PackageRequest

        check = self.given.get("check")
        request = PackageRequest(original, self.save, check, self.given.get("data") or (), **more)
        with self.optimizer.located():
            delivery = self.package.deliver(module, request, run)
            if delivery.model_bytes is None and not check:
                cause = "the result does not work, so it was not written"
                raise PlanishError(f"{cause}\n  {delivery.check}")
        return delivery
