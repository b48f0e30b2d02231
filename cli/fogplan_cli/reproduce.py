"""`fogplan reproduce`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

from fogplan_cli import options
from fogplan_cli.options import option
from fogplan_core.errors import InvalidInput


def reproduce(
    quick: Annotated[bool, option("--quick", "An eighth of the seeds and of the training.")] = False,
    report: Annotated[
        Path | None, option("--report", "Write the table and the figures here.", metavar="FOLDER")
    ] = None,
    overwrite: Annotated[bool, option("--overwrite", "Write into a folder that is not empty.")] = False,
    ranker: options.RankerName = None,
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Rerun the paper's experiments, and put its figures beside ours."""
    # The experiments import torch only minutes later.
    import torch  # noqa: F401

    if report:
        from fogplan_lab.paper.report import write_report

        report.mkdir(parents=True, exist_ok=True)
        if any(report.iterdir()) and not overwrite:
            raise InvalidInput("report", f"{report} is not empty; name another folder, or pass --overwrite")

    from fogplan_cli.output import print_table, progress_bar
    from fogplan_lab.paper import run
    from fogplan_lab.paper.trials import Setup

    with progress_bar(len(run.JOBS), "experiments") as advance:
        rows = run.reproduce(Setup(quick, ranker or "learned"), workers, advance)
    if as_json:
        print(json.dumps([row.as_json() for row in rows]))
    else:
        print_table([row.as_text() for row in rows])
        verdicts = Counter(row.verdict for row in rows)
        print("\n" + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    if report:
        write_report(rows, report)
