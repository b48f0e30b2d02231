"""Judges rankers on seeds that no training run uses."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan_lab.training.pool import WorkerPool
from fogplan_lab.training.recipe import USUAL_TASK, Task
from fogplan_lab.training.rollouts import Policy, Rollouts, frontier_with, plays_of, roll_out
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features.rows import FEATURE_NAMES, FRONTIER_SCORE
from fogplan_ranker.load import model_of


def compare(
    checkpoint: Checkpoint,
    envs: Sequence[str],
    seeds: range,
    workers: int | None,
    advance: Callable[[int], None],
    task: Task = USUAL_TASK,
    device: str = "cpu",
) -> list[dict[str, Any]]:
    """A row each for plain distance, the frontier score and the model.

    `steps_ratio` is the geometric mean over environments of mean steps against the frontier score's.
    `auc` is on the states that the frontier score led to, where nothing that is due has been seen.
    """
    with WorkerPool(workers) as pool:
        baseline, played = (
            roll_out(plays_of(envs, seeds), policy, pool, advance)
            for policy in (
                Policy(frontier_with(checkpoint.atlas), label=True, task=task),
                Policy(checkpoint, task=task, device=device),
            )
        )
    decisions = np.split(baseline.features, np.cumsum(baseline.counts)[:-1]) if len(baseline.counts) else []
    distance = FEATURE_NAMES.index("log_distance")
    rows = [
        {"ranker": "distance", "auc": _auc(baseline, [-each[:, distance] for each in decisions])},
        _row("frontier", baseline, baseline, [each[:, FRONTIER_SCORE] for each in decisions]),
        _row(checkpoint.version, played, baseline, model_of(checkpoint, device).score_batch(decisions)),
    ]
    return [dict.fromkeys(rows[-1]) | row for row in rows]


def _row(
    name: str, played: Rollouts, baseline: Rollouts, scores: Sequence[NDArray[np.float32]]
) -> dict[str, Any]:
    return {
        "ranker": name,
        "success": float(played.episodes[:, 2].mean()),
        "steps_ratio": float(np.exp(np.log(played.mean_steps() / baseline.mean_steps()).mean())),
        "auc": _auc(baseline, scores),
    }


def _auc(states: Rollouts, scores: Sequence[NDArray[np.float32]]) -> float | None:
    """The chance that a relevant candidate outranks one that is not, ties as half, averaged over states."""
    in_sight, chances = FEATURE_NAMES.index("due_is_known"), []
    for first, each in zip(np.cumsum(states.counts) - states.counts, scores, strict=True):
        relevant = states.relevant[first : first + len(each)]
        if relevant.any() and not relevant.all() and not states.features[first, in_sight]:
            chances.append((np.sign(each[relevant, None] - each[~relevant]).mean() + 1) / 2)
    return float(np.mean(chances)) if chances else None
