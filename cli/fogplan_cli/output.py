"""Tables and progress bars."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


def print_table(rows: Sequence[Mapping[str, Any]], stream: TextIO | None = None) -> None:
    """Aligned columns that are never cut to fit, so that a pipe gets every figure."""
    if not rows:
        return
    columns = []
    for name in rows[0]:
        values = [row.get(name) for row in rows]
        cells = [name.replace("_", " "), *(_format(value, name) for value in values)]
        align = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip(), file=stream)


def _format(value: Any, name: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        is_count = name.endswith(("steps", "nodes", "_us", "_ms", "_per_second"))
        return f"{value:.1f}" if is_count else f"{value:.3f}"
    return "-" if value is None else str(value)


@contextmanager
def progress_bar(total: int, unit: str = "episodes") -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal. Yields the function that advances it."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda count: None
        return
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True) as progress:
        task = progress.add_task(unit, total=total)
        yield lambda count: progress.advance(task, count)
