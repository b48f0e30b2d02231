"""`fogplan eval --benchmark`: trials on XLand's rulesets."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from fogplan_core.errors import InvalidInput

if TYPE_CHECKING:
    from fogplan_lab.episode import AgentSettings

_PLOTS = ".png", ".svg", ".pdf"
PREFIX = "xland-"


def run_trials(
    patterns: list[str],
    benchmark: str,
    numbers: range,
    trials: int,
    agent: "AgentSettings",
    ceiling: bool,
    plot: Path | None,
    overwrite: bool,
    workers: int | None,
) -> list[dict[str, Any]]:
    from fogplan_cli.options import check_picture
    from fogplan_cli.output import progress_bar

    if len(patterns) != 1 or not patterns[0].lower().startswith(PREFIX):
        raise InvalidInput("benchmark", "it is played on one XLand level, such as XLand-MiniGrid-R4-13x13")
    if plot:
        check_picture("plot", plot, _PLOTS, overwrite)
        from fogplan_lab.xland.plot import save_plot
    from fogplan_lab.xland.rulesets import load_rulesets
    from fogplan_lab.xland.simulator import level_named
    from fogplan_lab.xland.trials import Job, evaluate

    level = level_named(patterns[0])
    jobs = [
        Job(level, group, number, ruleset, trials, agent, is_told)
        for group, rulesets in load_rulesets(benchmark, numbers).items()
        for is_told in (False, True)[: 1 + ceiling]
        for number, ruleset in zip(numbers, rulesets, strict=False)
    ]
    with progress_bar(len(jobs) * trials, "trials") as advance:
        rows = evaluate(jobs, workers, advance)
    if plot:
        save_plot(rows, level, plot)
    return rows
