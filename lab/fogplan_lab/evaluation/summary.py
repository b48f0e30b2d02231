"""The figures of an evaluation."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, geometric_mean
from typing import Any

from fogplan_lab.episode import Outcome
from fogplan_lab.evaluation.achievements import achievement_figures
from fogplan_lab.evaluation.causes import commonest_mispredictions, losses_by_cause
from fogplan_lab.evaluation.jobs import FORMAT_VERSION, Evaluation, Record

Row = dict[str, Any]
_BY_VERDICT = "successes", "success", "success_low", "success_high", "steps"


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a success rate."""
    z = NormalDist().inv_cdf(0.975)
    centre = successes + z * z / 2
    spread = z * math.sqrt(successes * (trials - successes) / max(trials, 1) + z * z / 4)
    return max(0.0, (centre - spread) / (trials + z * z)), min(1.0, (centre + spread) / (trials + z * z))


def summarise(evaluation: Evaluation, records: Sequence[Record]) -> dict[str, Any]:
    """A row for each environment, the totals, what went wrong, and each episode that was not won."""
    by_scenario: dict[int, list[Record]] = {}
    for record in records:
        by_scenario.setdefault(record.scenario, []).append(record)
    rows: list[Row] = [
        {"env": evaluation.scenarios[index].env_id}
        | outcome_figures([record.ours for record in group])
        | (_bot_figures(group) if evaluation.with_bot else {})
        for index, group in by_scenario.items()
    ]
    total = outcome_figures([record.ours for record in records]) if records else {}
    if ratios := [row["step_ratio"] for row in rows if row.get("step_ratio")]:
        total["step_ratio"] = geometric_mean(ratios)
    achievements = [
        {"env": evaluation.scenarios[index].env_id} | achievement_figures([record.ours for record in group])
        for index, group in by_scenario.items()
        if any(record.ours.achievements for record in group)
    ]
    failures = [
        {
            "env": evaluation.scenarios[index].env_id,
            "seed": ours.seed,
            "solvable": ours.solvable,
            "judged": ours.judged,
            "cause": ours.cause,
            "ending": ours.ending,
            "replay": evaluation.replay_command(evaluation.scenarios[index], ours.seed),
        }
        for index, ours, _ in records
        if not ours.success
    ]
    return {
        "format": FORMAT_VERSION,
        "environments": rows,
        "total": total,
        "achievements": achievements,
        "causes": losses_by_cause(evaluation, records),
        "mispredictions": commonest_mispredictions(evaluation, records),
        "failures": failures,
    }


def outcome_figures(outcomes: Sequence[Outcome]) -> Row:
    """Success is over the solvable episodes, and steps over the successful ones.

    If any episode has no verdict, the figures that depend on verdicts are None.
    """
    won = [outcome for outcome in outcomes if outcome.success]
    solvable = sum(outcome.solvable for outcome in outcomes)
    steps = sum(outcome.steps for outcome in outcomes)
    low, high = wilson_interval(len(won), solvable)
    figures: Row = {
        "episodes": len(outcomes),
        "unsolvable": len(outcomes) - solvable,
        "successes": len(won),
        "success": len(won) / solvable if solvable else None,
        "success_low": low,
        "success_high": high,
        "steps": fmean(outcome.steps for outcome in won) if won else None,
        "return": fmean(outcome.reward for outcome in outcomes),
        "nodes": fmean(outcome.nodes for outcome in outcomes),
        "replan_rate": sum(outcome.replans for outcome in outcomes) / steps,
        "divergences": sum(outcome.divergences for outcome in outcomes),
        "cpu_us": cpu_us(outcomes),
        "slowest_ms": max(outcome.slowest_ns for outcome in outcomes) / 1e6,
    }
    return figures if all(outcome.judged for outcome in outcomes) else figures | dict.fromkeys(_BY_VERDICT)


def _bot_figures(records: Sequence[Record]) -> Row:
    """The ratio of steps is over the seeds that both won."""
    played = [bot for _, _, bot in records if bot]
    won = [bot for bot in played if bot.success]
    solvable = sum(bot.solvable for bot in played)
    both = [(ours.steps, bot.steps) for _, ours, bot in records if bot and bot.success and ours.success]
    return {
        "bot_success": len(won) / solvable if solvable and all(bot.judged for bot in played) else None,
        "bot_steps": fmean(bot.steps for bot in won) if won else None,
        "bot_cpu_us": cpu_us(played),
        "step_ratio": sum(ours for ours, _ in both) / sum(bot for _, bot in both) if both else None,
    }


def cpu_us(outcomes: Sequence[Outcome]) -> float | None:
    steps = sum(outcome.steps for outcome in outcomes)
    return sum(outcome.cpu_ns for outcome in outcomes) / steps / 1e3 if steps else None
