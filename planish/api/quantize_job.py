"""The one path that `planish quantize` and `planish.quantize` share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from planish.api.optimizer import Optimizer
from planish.checking.inputs.samples import MOST_SAMPLES, Sample, SampleData, SampleReader, hold_out
from planish.checking.measuring.quality import Qualities
from planish.checking.metrics import METRICS, Metric
from planish.conversion import frontends
from planish.dialects import model, nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import walk
from planish.execution.loaded_model import LoadedModel
from planish.execution.subgraph import duplicate
from planish.formats import models
from planish.quantization.exclusion import Exclusion
from planish.quantization.layers import refuse_quantized
from planish.quantization.quantize import Quantize
from planish.quantization.quantizer import Quantizer
from planish.quantization.search import Budget, Quantizing
from planish.quantization.ties import TieWeights
from planish.quantization.trials import Trials
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError, located
from planish.transforms import registry
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.target import target_kind
from planish.transforms.rules.cleanup.duplicates import MergeDuplicates
from planish.transforms.rules.linear.siblings import MergeSiblings
from planish.transforms.surgery.cutting import require_typed_ports
from planish.transforms.surgery.interface import Record


@dataclass(frozen=True)
class QuantizeJob:
    optimizing: Optimizer
    settings: Quantize
    data: SampleData | None
    budget: Budget
    metric: Metric | None
    lowering: Optimizer | None = None
    """For a target with integer ops of its own. Until then, the model is quantised as ONNX."""

    @staticmethod
    def of(source: models.Model, arguments: Mapping[str, Any]) -> QuantizeJob:
        """`arguments` are the command's flags or the function's keywords, which share names."""
        _check(arguments)
        job = Optimizer.of(
            source,
            {
                n: tuple(v) if n in ("enable", "disable") else v
                for n, v in arguments.items()
                if v is not None
            },
        )
        job = replace(job, surgery=replace(job.surgery, convert_interface=False))  # no float type
        lowering = job if target_kind(job.options.target).computes_in_integers else None
        if lowering:
            job = replace(job, options=replace(job.options, target=Options.target))
        # Each of the merged layers would lose its own precision, and its name in `--exclude`.
        kept_apart = () if MergeSiblings.name in job.options.enable else (MergeSiblings.name,)
        pipeline = replace(job.options, disable=(*job.options.disable, *kept_apart))
        settings = Quantize(
            bits=arguments["bits"] or 8,
            static=arguments["static"] or lowering is not None,
            portable=arguments["portable"],
            exclude=tuple(arguments["exclude"]),
        ).with_options(job.options)
        budget = Budget(arguments["max_size"], arguments["max_error"])
        job, metric = replace(job, options=pipeline), METRICS.get(arguments["metric"])
        return QuantizeJob(job, settings, arguments["data"], budget, metric, lowering)

    def start(
        self, module: ModuleOp, run: Run, save: Callable[[ModuleOp, Path], None], output: Path
    ) -> Quantizing:
        """Optimizes and calibrates the loaded model. Call it inside `with workspace():`."""
        source = self.optimizing.model
        with located(source if isinstance(source, str | os.PathLike) else None):
            refuse_quantized(module)
            reference, record = self._reference(module)
            samples = self._read_samples(module, reference, record, run)
            exclusion = Exclusion(self.settings.exclude, module)
            self._optimize(module, replace(run, listeners=[*run.listeners, exclusion]))
            if self.lowering:
                self.lowering.require_legal_ports(module)  # before the long work
            calibrating, held = (
                hold_out(samples, 4 if self.budget.error else 8) if samples else ([], [])
            )
            quantizer = Quantizer(
                self.settings,
                module,
                calibrating,
                exclusion.ops_in(module),
                run,
                has_wide_integers=bool(self.lowering),
            )
            quantizer.require_layers()
        qualities = Qualities(LoadedModel(module), self.metric)
        trials = Trials(reference, held or samples, qualities, save, output)
        return Quantizing(quantizer, self.budget, trials, run, len(held))

    def _reference(self, module: ModuleOp) -> tuple[LoadedModel, Record]:
        """The float model, with the interface that the result will have."""
        job = self.optimizing
        is_pipe = isinstance(job.model, str | os.PathLike) and not Path(job.model).is_file()
        if job.surgery.is_empty and not is_pipe:
            return LoadedModel.open(job.model, frontends.load), Record()
        copy = duplicate(module)
        record = job.change_interface(copy, Run())
        return LoadedModel(copy), record

    def _read_samples(
        self, module: ModuleOp, reference: LoadedModel, record: Record, run: Run
    ) -> list[Sample]:
        if self.data is None:
            return []
        own = [port.name for port in model.inputs(model.main_function(module))]
        new_names = {old: new for new, old in record.old_names.items()}
        reader = SampleReader(reference.inputs, own, new_names)
        samples = reader.read(self.data)
        if reader.has_more:
            run.say(
                module, Diagnostic("warning", f"only the first {MOST_SAMPLES} samples are used")
            )
        return samples

    def _optimize(self, module: ModuleOp, run: Run) -> None:
        job = self.optimizing
        large = [op for op in walk(module) if isinstance(op, nn.Constant) and not op.value.is_small]
        floats = [op for op in large if op.value.dtype.is_float and len(op.value.shape) > 1]
        if any(op.value.dtype.bits < F32.bits for op in floats):
            job = replace(job, options=replace(job.options, dtype="fp32"))
        if any(isinstance(use.operation, nn.VendorOp) for op in floats for use in op.result.uses):
            job = replace(job, options=replace(job.options, standard_ops=True))
        # Before anything is folded into one copy of tied weights.
        for kind in (TieWeights, MergeDuplicates):
            kind(disable=job.options.disable).run_alone(module, run)
        require_typed_ports(module, job.carry_out(module, run))


def _check(arguments: Mapping[str, Any]) -> None:
    bits, most_bytes, most_error = (arguments[name] for name in ("bits", "max_size", "max_error"))
    if bits not in (None, 4, 8):
        raise PlanishError(f"--bits is 8 or 4, not {bits}")
    if bits is not None and (most_bytes, most_error) != (None, None):
        raise PlanishError("a budget chooses each layer's bits, so give it without --bits")
    if most_error is not None and not most_error > 0:
        raise PlanishError(f"--max-error must be above 0, not {most_error:g}")
    if most_error is not None and arguments["data"] is None:
        raise PlanishError("--max-error needs --data, on which the error is measured")
    if arguments["metric"] not in (None, *METRICS):
        raise PlanishError(f"--metric is one of {', '.join(METRICS)}, not '{arguments['metric']}'")
    _check_target(arguments)


def _check_target(arguments: Mapping[str, Any]) -> None:
    target, kind = f"--target {arguments['target']}", target_kind(arguments["target"])
    if not kind.computes_in_integers:
        if not kind.writes_onnx:
            raise PlanishError(f"{target} takes no quantised model")
        if arguments["convert_interface"] and not arguments["static"]:
            named = (n for n in registry.TARGETS if target_kind(n).computes_in_integers)
            targets = " or ".join(named)
            raise PlanishError(f"8-bit ports are only for --target {targets}, or with --static")
    elif arguments["data"] is None:
        raise PlanishError(f"{target} needs --data, from which it takes the ranges")
    elif arguments["max_size"] is not None:
        raise PlanishError(f"--max-size is for ONNX models, but {target} writes MLIR")
