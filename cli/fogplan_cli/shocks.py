"""`fogplan shocks`."""

import json
import sys
from typing import Annotated

import typer

from fogplan_cli import options


def shocks(
    names: Annotated[list[str] | None, typer.Argument(metavar="[SHOCK]...", help="All by default.")] = None,
    episodes: options.Episodes = 100,
    seed: options.Seed = 0,
    ranker: options.RankerName = None,
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare the naive and the monitored agent in shocked worlds."""
    from fogplan_cli.evaluate import print_failures
    from fogplan_cli.output import print_table, progress_bar
    from fogplan_lab.episode import AgentSettings
    from fogplan_lab.evaluation import FORMAT_VERSION, evaluate
    from fogplan_lab.evaluation.summary import summarise
    from fogplan_lab.scenario import shock_name
    from fogplan_lab.shock_table import ENVIRONMENTS, shock_evaluation, shock_rows

    chosen = [shock_name(name) for name in names or ENVIRONMENTS]
    naive, monitored = (
        shock_evaluation(chosen, episodes, seed, AgentSettings(ranker, on)) for on in (False, True)
    )
    with progress_bar(2 * episodes * len(naive.scenarios)) as advance:
        without, records = (evaluate(each.jobs(), workers, advance) for each in (naive, monitored))
    rows, failures = shock_rows(naive.scenarios, without, records), summarise(monitored, records)["failures"]
    if as_json:
        print(json.dumps({"format": FORMAT_VERSION, "shocks": rows, "failures": failures}))
    else:
        print_table(rows)
        print_failures(failures, sys.stdout)
