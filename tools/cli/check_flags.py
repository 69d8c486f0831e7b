"""The flags that `run`, `check` and `optimize --check` share. Importing this costs nothing."""

from argparse import ArgumentTypeError, _ActionsContainer

from planish.execution.engine_names import ENGINES

Flags = _ActionsContainer  # a parser, or a group in one

STATUS = {"same": 0, "different": 1, "unknown": 2}


def add_data(parser: Flags) -> None:
    parser.add_argument(
        "--data",
        action="append",
        default=[],
        metavar="FILE",
        help="inputs, as FILE.npz, FILE.npy or NAME=FILE.npy; repeat it; the rest are generated",
    )


def add_dim(parser: Flags) -> None:
    parser.add_argument(
        "--dim",
        action="extend",
        type=_named_sizes,
        default=[],
        metavar="NAME=SIZE",
        help="the size of a named dimension; repeat it, or separate sizes with commas",
    )


def add_engine(parser: Flags, default: str | None = "auto") -> None:
    usual = default or "builtin, or onnxruntime for a model that it cannot run"
    parser.add_argument(
        "--engine",
        type=str.lower,
        choices=ENGINES,
        default=default,
        help=f"what runs the model; auto prefers ONNX Runtime (default: {usual})",
    )


def add_tolerances(parser: Flags) -> None:
    parser.add_argument("--rtol", type=float, help="relative tolerance (default: 1e-4 for float32)")
    parser.add_argument(
        "--atol", type=float, help="absolute tolerance (default: scales with the output)"
    )


def _named_sizes(text: str) -> list[tuple[str, int]]:
    pairs = [item.rpartition("=")[::2] for item in text.split(",")]
    if not all(name.strip() and size.strip().isdecimal() for name, size in pairs):
        raise ArgumentTypeError(f"expected NAME=SIZE, such as batch=2, not {text!r}")
    return [(name.strip(), int(size)) for name, size in pairs]
