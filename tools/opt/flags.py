"""The flags of `planish-opt`, under the names of both xdsl-opt and mlir-opt."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection, Iterator, Sequence

from planish.support.errors import PlanishError, nearest
from planish.tools.entry import Version, add_examples, add_plugin_flag, flags_of
from planish.tools.opt import pipelines

_EPILOG = """Any pass is also a flag: --PASS, or --PASS='key=value key=value'.
Passes run in the order given. A long flag may have one dash."""
EXAMPLES = (
    "model.onnx -p nn-pipeline -o model.mlir",
    "model.mlir -p nn-pipeline,convert-nn-to-linalg | mlir-opt",
    "exported.mlir -p convert-stablehlo-to-nn,nn-pipeline",
)


def new_parser() -> ArgumentParser:
    summary = "Run passes on textual IR or on an ONNX model."
    parser = ArgumentParser("planish-opt", description=summary, epilog=_EPILOG, allow_abbrev=False)
    parser.usage = "%(prog)s [input] [-p PASSES] [-o FILE] [options]"
    add_examples(parser, EXAMPLES)
    add = parser.add_argument
    add("input", nargs="?", default="-", help="textual IR, StableHLO or ONNX (default: stdin)")
    add("-o", "--output", "--output-file", default="-", metavar="FILE", help="it may be the input")
    add("--version", action=Version)
    add_plugin_flag(parser)

    def switch(*flags: str, help: str) -> None:
        add(*flags, action="store_true", help=help)

    add = parser.add_argument_group("passes").add_argument
    pipeline = "'a,b{key=value}' or 'builtin.module(a,func.func(b))'"
    add("-p", "--passes", "--pass-pipeline", action="append", default=[], help=pipeline)
    add("--max-rewrites", type=_count, metavar="N", help="stop rewriting after N rewrites")
    switch("--dump-pass-pipeline", help="print the order of the passes, also inside nn-pipeline")
    switch("--list-passes", help="list the passes and exit")

    add = parser.add_argument_group("reading and testing").add_argument
    switch("--split-input-file", help="treat the parts between '// -----' lines as separate inputs")
    switch("--allow-unregistered-dialect", help="accept unknown dialects' ops in generic form")
    switch("--verify-diagnostics", help="compare diagnostics with the input's expected-* comments")
    add("--verify-each", type=_truth, default=True, help="verify after each pass (default: true)")
    switch("--disable-verify", help="verify neither the input nor the result of a pass")
    switch("--verify-roundtrip", help="check that the input's printed forms are read as the same")
    switch("--check-each", help="check the results after each pass, and name a rule at fault")
    switch("--verify-rewrites", help="hold each rewrite to its rule's numerical class")
    switch("--remarks", help="say why each rule that matched declined")

    add = parser.add_argument_group("printing").add_argument
    switch("--print-op-generic", "--mlir-print-op-generic", help="print the generic form")
    switch("--print-debuginfo", "--mlir-print-debuginfo", help="print every location")
    add(
        "--mlir-elide-elementsattrs-if-larger",
        dest="elide_above",
        type=_count,
        metavar="N",
        help="leave out the data of constants with more than N elements",
    )
    switch("--emit-irdl", help="print the nn dialect and those of plugins in IRDL, and exit")
    switch("--show-dialects", help="list the dialects and exit")
    switch("--mlir-print-local-scope", "--mlir-disable-threading", help=SUPPRESS)  # always so

    add = parser.add_argument_group("watching passes").add_argument
    switch("--print-between-passes", help="print the IR between passes, to standard output")
    for when in ("before", "after"):
        flag, what = f"--mlir-print-ir-{when}", f"print the IR {when}"
        add(flag, action="extend", type=_names, default=[], metavar="PASS", help=f"{what} PASS")
        switch(f"{flag}-all", help=f"{what} each pass")
    switch("--mlir-print-ir-after-change", help="print the IR after each pass that changed it")
    switch("--mlir-print-ir-after-failure", help="print the IR after a pass that failed")
    switch("--mlir-timing", "--time-passes", help="report the time of each pass")
    switch("--mlir-pass-statistics", help="report how often each rule fired")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"expected a whole number, not '{text}'")
    return int(text)


def _truth(text: str) -> bool:
    if text.lower() not in pipelines.BOOLEANS:
        raise ArgumentTypeError(f"expected true or false, not '{text}'")
    return pipelines.BOOLEANS[text.lower()]


def _names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if pipelines.find_pass(name) is None:
            hint = nearest(name, pipelines.available_passes())
            raise ArgumentTypeError(f"there is no pass '{name}'{hint}")
    return names


def plugin_files(argv: Sequence[str]) -> list[str]:
    parser = ArgumentParser("planish-opt", add_help=False, allow_abbrev=False)
    add_plugin_flag(parser)
    words = (f"-{word}" if word.startswith("-load-plugin") else word for word in argv)
    return list(parser.parse_known_args(list(words))[0].load_plugin)


def parse_arguments(argv: Sequence[str]) -> Namespace:
    parser = new_parser()
    parser.set_defaults(offered=flags_of(parser))
    return parser.parse_args(list(_normalized(argv, flags_of(parser))))


def _normalized(argv: Sequence[str], flags: Collection[str]) -> Iterator[str]:
    """`-flag` becomes `--flag`, and `--PASS=options` becomes `--passes=PASS{options}`."""
    for index, argument in enumerate(argv):
        if argument == "--":
            yield from argv[index:]
            return
        flag, equals, value = argument.partition("=")
        name = flag.lstrip("-")
        if flag.startswith("-") and name == "verify-each":  # the next word is not its value
            yield f"--{name}={value or 'true'}"
        elif not flag.startswith("-") or not name[:1].isalpha() or flag in flags:
            yield argument
        elif f"--{name}" in flags:
            yield f"--{name}{equals}{value}"
        elif pipelines.find_pass(name):
            yield f"--passes={name}{value if value.startswith('{') else f'{{{value}}}'}"
        else:
            known = [*flags, *(f"--{name}" for name in pipelines.available_passes())]
            raise PlanishError(f"there is no flag or pass '{flag}'{nearest(f'--{name}', known)}")
