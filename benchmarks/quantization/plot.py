"""Error against size, with a panel for each model."""

from collections.abc import Mapping, Set
from pathlib import Path

OWN = "Planish"

Points = Mapping[str, Mapping[str, Set[tuple[float, float]]]]
"""The MB and the error of each result, by model and then by tool."""


def draw(points: Points, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(max(2.8 * len(points), 9.5), 3.4), layout="constrained")
    tools = list(dict.fromkeys([OWN, *(tool for each in points.values() for tool in each)]))
    panels, lines = figure.subplots(1, len(points), squeeze=False, sharey=True)[0], {}
    for panel, (model, by_tool) in zip(panels, points.items(), strict=True):
        for tool, results in by_tool.items():
            style = {"color": f"C{tools.index(tool)}", "marker": "os^vD"[tools.index(tool) % 5]}
            (lines[tool],) = panel.plot(*zip(*results, strict=True), linestyle="", **style)
        panel.set(title=model, xlabel="MB", yscale="log")
        panel.set_xlim(0, 1.1 * max(size for each in by_tool.values() for size, _ in each))
    panels[0].set_ylabel("Error (lower is better)")
    figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=len(lines), frameon=False
    )
    # Text stays text, and the same figures give the same bytes.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "planish"}):
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})
