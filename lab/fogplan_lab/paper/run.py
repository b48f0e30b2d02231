"""Runs every experiment."""

from collections.abc import Callable
from importlib import import_module

from fogplan_lab.episode import load_kernels
from fogplan_lab.paper.rows import Row
from fogplan_lab.paper.trials import Setup
from fogplan_lab.workers import in_order

# The modules of `sections` that each job runs, longest job first. The controls reuse the proposers' table.
JOBS = (
    ("proposers", "controls", "probe"),
    ("encoders",),
    ("distillation",),
    ("composition",),
    ("gating",),
    ("shocks",),
    ("exactness",),
    ("theorems",),
)


def reproduce(setup: Setup, workers: int | None, advance: Callable[[int], None]) -> list[Row]:
    """The rows in the paper's order. They do not depend on the number of workers."""
    # A bad ranker fails here and at once, and the workers find the kernels compiled.
    setup.ranker()
    load_kernels()
    rows = []
    for part in in_order(_run_job, [(setup, job) for job in JOBS], workers):
        rows += part
        advance(1)
    return sorted(rows, key=lambda row: row.section)


def _run_job(job: tuple[Setup, tuple[str, ...]]) -> list[Row]:
    setup, names = job
    # By name, so that only the worker that distils pays for importing torch.
    return [row for name in names for row in import_module(f"fogplan_lab.paper.sections.{name}").rows(setup)]
