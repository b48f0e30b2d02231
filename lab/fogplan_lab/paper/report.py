"""Writes the rows as files: JSON, a Markdown table, and a figure for each section."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fogplan_core.files import atomic_writer, write_file
from fogplan_lab.paper.rows import Row

_COLOURS = {"reproduced": "#009e73", "better": "#0072b2", "not reproduced": "#d55e00"}
# Text stays text and ids are fixed, so a figure is small and changes only when its rows do.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "fogplan", "font.size": 9}


def write_report(rows: Sequence[Row], folder: Path) -> None:
    write_file(folder / "rows.json", (json.dumps([row.as_json() for row in rows]) + "\n").encode())
    write_file(folder / "table.md", markdown_table(rows).encode())
    with matplotlib.rc_context(_SVG_SETTINGS):  # type: ignore[arg-type]
        for section, group in groupby(rows, lambda row: row.section):
            with atomic_writer(folder / f"section-{section}.svg") as file:
                _figure(list(group)).savefig(file, format="svg", metadata={"Date": None, "Creator": None})


def markdown_table(rows: Sequence[Row]) -> str:
    texts = [row.as_text() for row in rows]
    lines = [
        [name.capitalize() for name in texts[0]],
        ["---"] * len(texts[0]),
        *(list(text.values()) for text in texts),
    ]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def _figure(rows: list[Row]) -> Figure:
    """Shares go on a plain axis, and counts on a logarithmic one."""
    shares, counts = [row for row in rows if row.paper <= 1], [row for row in rows if row.paper > 1]
    panels = [(part, scale) for part, scale in ((shares, "linear"), (counts, "log")) if part]
    figure = Figure((9, 0.5 + 0.4 * len(panels) + 0.22 * len(rows)), layout="constrained")
    grid = figure.add_gridspec(len(panels), height_ratios=[len(part) for part, _ in panels])
    for index, (part, scale) in enumerate(panels):
        _draw(figure.add_subplot(grid[index], xscale=scale), part)
    legend = {
        label: mark
        for axes in figure.axes
        for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=4, frameon=False)
    return figure


def _draw(axes: Axes, rows: list[Row]) -> None:
    for verdict, colour in _COLOURS.items():
        if places := [place for place, row in enumerate(rows) if row.verdict == verdict]:
            values, lows, highs, _ = zip(*(rows[place].ours for place in places), strict=True)
            axes.hlines(places, lows, highs, colour)
            axes.plot(values, places, "o", color=colour, markersize=5, label=f"ours: {verdict}")
    axes.plot([row.paper for row in rows], range(len(rows)), "k|", markersize=11, label="paper")
    if axes.get_xscale() == "log":
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.set_xlim(0.5, 3 * axes.get_xlim()[1])
    axes.set_yticks(range(len(rows)), [row.claim for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(axis="y", color="0.92")
