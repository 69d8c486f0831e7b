"""Measures Planish beside its peers, and prints Markdown tables. See docs/benchmarks.md."""

import argparse
import compileall
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import planish
from benchmarks import (
    audio,
    batches,
    corpus,
    growth,
    inference,
    iree,
    large_model,
    node_cases,
    optimizers,
    proofs,
    textual_ir,
)
from benchmarks.decoder import section as decoder
from benchmarks.generation import export as generation_models
from benchmarks.generation import section as generation
from benchmarks.jax_models import section as jax_models
from benchmarks.less_work import section as less_work
from benchmarks.published import catalog as published
from benchmarks.published import padded_batches, trial_cost
from benchmarks.published import quantization as published_quantization
from benchmarks.published import runtimes as published_runtimes
from benchmarks.quantization import section as quantization
from benchmarks.report import Target, print_table, progress
from benchmarks.runtimes import section as runtimes
from benchmarks.speech import section as speech
from benchmarks.tosa import section as tosa
from benchmarks.zoo import section as zoo
from tests.oracles.commands import Failed

SECTIONS = {
    "optimizers": optimizers.run,
    "inference": inference.run,
    "audio": audio.run,
    "zoo": zoo.run,
    "batches": batches.run,
    "decoder": decoder.run,
    "generation": generation.run,
    "less-work": less_work.run,
    "speech": speech.run,
    "runtimes": runtimes.run,
    "quantization": quantization.run,
    "published-runtimes": published_runtimes.run,
    "trial-cost": trial_cost.run,
    "published-quantization": published_quantization.run,
    "padded-batches": padded_batches.run,
    "large-model": large_model.run,
    "textual-ir": textual_ir.run,
    "growth": growth.run,
    "proofs": proofs.run,
    "node-cases": node_cases.run,
    "iree": iree.run,
    "jax": jax_models.run,
    "tosa": tosa.run,
    "tosa-node-cases": tosa.run_node_cases,
}

BUILD = Path(__file__).parents[1] / "build"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    add("--models", nargs="+", choices=corpus.MODELS, default=list(corpus.MODELS))
    add("--published-models", nargs="+", choices=published.MODELS, default=list(published.MODELS))
    decoders = generation_models.MODELS
    add("--generation-models", nargs="+", choices=decoders, default=list(decoders))
    add("--published", type=Path, default=BUILD / "published", help="their folder, with inputs")
    add("--kept", type=Path, default=BUILD / "kept", help="peers' and float results on them")
    add("--corpus", type=Path, default=BUILD / "corpus", help="the folder of models")
    add("--peers", type=Path, default=BUILD / "peers", help="the peers' virtual environment")
    add("--exporters", type=Path, default=BUILD / "exporters", help="the one that holds PyTorch")
    add("--quantizers", type=Path, default=BUILD / "quantizers", help="the one that holds NNCF")
    add("--jax-peer", type=Path, default=BUILD / "jax-peer", help="the one that holds jax2onnx")
    add("--zoo", type=Path, default=BUILD / "zoo", help="the folder of the zoo's models")
    add("--decoder", type=Path, default=BUILD / "decoder", help="the pretrained decoder's folder")
    add("--zoo-exporters", type=Path, default=BUILD / "zoo-exporters", help="their environments")
    add("--scratch", type=Path, default=BUILD, help="where temporary files go")
    add("--plot", type=Path, default=BUILD / "error-against-size.svg", help="of the quantisers")
    add("--runs", type=int, default=25, help="timed runs of each model on ONNX Runtime")
    add("--gigabytes", type=float, default=4, help="the size of the large model")
    add("--ops", type=int, default=10_000, help="the size of the smaller textual graphs")
    arguments = parser.parse_args()
    if arguments.runs < 1 or arguments.ops < 10:
        parser.error("--runs must be at least 1, and --ops at least 10")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    # pip compiled the peers, but not an editable install.
    package = Path(planish.__file__).parent
    for folder in (package, *(path for path in package.iterdir() if path.is_symlink())):
        compileall.compile_dir(folder, quiet=1)
    targets: list[Target] = []
    status = 0
    for section in arguments.sections:
        with TemporaryDirectory(dir=arguments.scratch) as scratch:
            try:
                for target in SECTIONS[section](arguments, Path(scratch)):
                    progress(" | ".join(target.row()))  # a whole run takes hours, and may be cut
                    targets.append(target)
            except (Failed, subprocess.CalledProcessError) as error:
                progress(f"error: the section '{section}' did not finish: {error}")
                status = 1
    print_table("Targets", ["Work", "At most", "Measured", "Met"], map(Target.row, targets))
    return status


if __name__ == "__main__":
    sys.exit(main())
