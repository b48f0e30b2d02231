"""Return by trial, as a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fogplan_core.files import atomic_writer
from fogplan_lab.xland.trials import CEILING


def save_plot(rows: Sequence[dict[str, Any]], title: str, path: Path) -> None:
    figure = Figure((7, 3.6), layout="constrained")
    axes, groups = figure.add_subplot(), list(dict.fromkeys(row["benchmark"] for row in rows))
    for row in rows:
        axes.plot(
            range(1, len(row["by_trial"]) + 1),
            row["by_trial"],
            ":" if row["agent"] == CEILING else ".-",
            color=f"C{groups.index(row['benchmark'])}",
            label=f"{row['benchmark']}, {row['agent']}",
        )
    axes.set(title=title, xlabel="trial", ylabel="mean return", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right center", frameon=False)
    with atomic_writer(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())
