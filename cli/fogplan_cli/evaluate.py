"""`fogplan eval`."""

import csv
import json
import sys
from pathlib import Path
from typing import Annotated, Any

from fogplan_cli import options, xland
from fogplan_cli.levels import checked_scenarios
from fogplan_cli.options import option
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import DEFAULT_NODE_BUDGET


def evaluate(
    patterns: options.Patterns,
    episodes: options.Episodes = 100,
    seed: options.Seed = 0,
    bot: Annotated[bool, option("--bot", "Play BabyAIBot on the same seeds.")] = False,
    env_args: options.EnvArgs = None,
    shocks: options.Shocks = None,
    noise: options.Noise = 0,
    temperature: options.Temperature = 0,
    wfc_patterns: options.WfcPatterns = None,
    connect: options.Connect = None,
    ranker: options.RankerName = None,
    monitor: options.Monitored = True,
    node_budget: options.NodeBudget = DEFAULT_NODE_BUDGET,
    mission: options.Mission = None,
    world: options.WorldName = None,
    observe: options.Observe = None,
    success: options.Success = None,
    workers: options.Workers = None,
    shards: options.Shards = 1,
    shard: options.Shard = None,
    merge: Annotated[
        bool, option("--merge", "The arguments are shards' JSON files: report on them all.")
    ] = False,
    benchmark: Annotated[
        str | None,
        option(
            "--benchmark",
            "XLand's rulesets. --seed and --episodes then choose among them.",
            metavar="NAME|FILE[:GROUP]",
        ),
    ] = None,
    trials: Annotated[int, option("--trials", "Episodes on each ruleset.", min=1, max=100_000)] = 25,
    ceiling: Annotated[
        bool, option("--ceiling/--no-ceiling", "Also play an agent that is told each ruleset.")
    ] = True,
    plot: Annotated[
        Path | None, option("--plot", "Draw a benchmark's return by trial.", dir_okay=False)
    ] = None,
    trace: options.TraceFile = None,
    html: options.PageFile = None,
    traces_per_cause: options.TracesPerCause = 5,
    overwrite: options.OverwriteFile = False,
    as_json: options.AsJson = False,
    as_csv: Annotated[bool, option("--csv", "Print CSV.")] = False,
) -> None:
    """Measure success, steps and cost over many environments."""
    from fogplan_cli.output import progress_bar
    from fogplan_cli.traces import TraceOutput
    from fogplan_lab import evaluation as lab
    from fogplan_lab.episode import AgentSettings
    from fogplan_lab.evaluation.causes import encoding_hints
    from fogplan_lab.evaluation.summary import summarise
    from fogplan_lab.origin import origin_of

    if as_json and as_csv:
        raise InvalidInput("csv", "choose --json or --csv")
    output = TraceOutput(trace, html, overwrite, traces_per_cause)
    if output.is_wanted and (benchmark or merge):
        raise InvalidInput("trace" if trace else "html", "--benchmark and --merge record no episodes")
    agent = AgentSettings(
        ranker, monitor, connect, node_budget, mission, world, temperature=temperature, observe=observe
    )
    if benchmark:
        if (
            bot
            or env_args
            or shocks
            or noise
            or temperature
            or mission
            or success
            or observe
            or merge
            or shards > 1
        ):
            raise InvalidInput(
                "benchmark",
                "it takes no bot, env-arg, shock, noise, temperature, mission, success, observe, "
                "merge or shards",
            )
        numbers = range(seed, seed + episodes)
        rows = xland.run_trials(
            patterns, benchmark, numbers, trials, agent, ceiling, plot, overwrite, workers
        )
        _print_trials(rows, as_json, as_csv)
        return
    if plot or (not merge and any(name.lower().startswith(xland.PREFIX) for name in patterns)):
        raise InvalidInput("benchmark", "an XLand level and --plot both need --benchmark NAME|FILE")
    if merge:
        evaluation, records = lab.merge_shards([Path(name) for name in patterns])
    else:
        if shards > 1 and shard is None:
            raise InvalidInput("shard", "--shards needs --shard, or JOB_COMPLETION_INDEX")
        scenarios = checked_scenarios(patterns, env_args, shocks, wfc_patterns, success)
        in_shards = shard is not None
        origin = origin_of(scenarios if in_shards else (), agent) if in_shards or connect else None
        evaluation = lab.Evaluation(scenarios, episodes, seed, agent, noise, bot, origin)
        jobs = evaluation.jobs(shard or 0, shards)
        with progress_bar(sum(len(job.seeds) for job in jobs)) as advance:
            records = lab.evaluate(jobs, workers, advance, output.keeper)
        output.write()

    report = summarise(evaluation, records)
    # Finding a hint plays the environment, which the machine that merges may not have.
    report["hints"] = [] if merge else encoding_hints(evaluation, records)
    if as_json:
        print(
            json.dumps(
                report | (lab.as_shard(evaluation, records) if shard is not None and not merge else {})
            )
        )
    elif as_csv:
        _print_csv(report["environments"])
        _print_diagnosis(report, sys.stderr)
    else:
        _print_report(report)


def _print_csv(rows: list[dict[str, Any]]) -> None:
    writer = csv.DictWriter(sys.stdout, list(next(iter(rows), ())), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)


def _print_trials(rows: list[dict[str, Any]], as_json: bool, as_csv: bool) -> None:
    from fogplan_cli.output import print_table
    from fogplan_lab.evaluation import FORMAT_VERSION

    if as_json:
        print(json.dumps({"format": FORMAT_VERSION, "benchmarks": rows}))
    else:
        figures = [{name: row[name] for name in row if not name.startswith("by_")} for row in rows]
        (_print_csv if as_csv else print_table)(figures)


def _print_report(report: dict[str, Any]) -> None:
    from fogplan_cli.output import print_table

    rows = report["environments"]
    if len(rows) > 1:
        rows = [*rows, {"env": "all", **report["total"]}]
    for row in rows:
        low, high = row["success_low"], row.pop("success_high")
        row["success_low"] = None if low is None else f"{low:.3f}-{high:.3f}"
        del row["successes"]
    print_table([{name.replace("success_low", "95%_interval"): row[name] for name in row} for row in rows])
    _print_diagnosis(report, sys.stdout)


def _print_diagnosis(report: dict[str, Any], stream: Any) -> None:
    from fogplan_cli.output import print_table

    for each in report["achievements"]:
        interval = f"95% interval {each['score_low']:.1f}-{each['score_high']:.1f}"
        print(f"\nScore on {each['env']}: {each['score']:.1f} ({interval})", file=stream)
        rarest_first = sorted(each["rates"].items(), key=lambda pair: pair[1])
        print_table([{"achievement": name, "rate": rate} for name, rate in rarest_first], stream)
    example = ("env", "seed") if len(report["environments"]) > 1 else ("seed",)
    for title, rows, columns in (
        ("Episodes not won, by cause", report["causes"], ("episodes", *example, "cause")),
        (
            "Commonest mispredictions",
            report["mispredictions"],
            ("episodes", "times", *example, "misprediction"),
        ),
    ):
        if rows:
            print(f"\n{title}:", file=stream)
            print_table([{name: row[name] for name in columns} for row in rows], stream)
    for hint in report["hints"]:
        print(f"\nHint: {hint}", file=stream)
    if report["failures"]:
        print("\nTo see an episode, add --html FILE.html to its command:", file=stream)
    print_failures(report["failures"], stream)


def print_failures(failures: list[dict[str, Any]], stream: Any) -> None:
    for failure in failures:
        verdict = "no verdict; " if not failure["judged"] else "" if failure["solvable"] else "unsolvable; "
        print(f"{failure['replay']}  # {verdict}{failure['ending']}", file=stream)
    if not all(failure["judged"] for failure in failures):
        print(options.NO_VERDICT, file=stream)
