"""Trials on XLand: the layout is new in each, and the hidden rules and goal stay."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from fogplan import Agent
from fogplan_lab.episode import AgentSettings
from fogplan_lab.shocks.base import Env
from fogplan_lab.workers import in_order
from fogplan_lab.xland.rulesets import Ruleset, told_world

LEARNER, CEILING = "learns", "is told"
_LAST_TRIALS = 5
_SEEDS_PER_RULESET = 1 << 20


class Job(NamedTuple):
    level: str
    group: str
    number: int
    ruleset: Ruleset
    trials: int
    agent: AgentSettings
    is_told: bool


def play_trials(env: Env, agent: Agent, seeds: Sequence[int], keep_rules: bool) -> list[float]:
    """The return of each. The agent gets the view, the direction and the reward."""
    returns = []
    for seed in seeds:
        (seen, _), ended = env.reset(seed=seed), False
        agent.reset(keep_rules=keep_rules)
        while not ended:
            decision = agent.act(seen)
            action = decision.idle_action if decision.action is None else decision.action
            seen, reward, terminated, truncated, _ = env.step(action)
            ended = terminated or truncated
        agent.end_episode(seen, float(reward), terminated, action)
        returns.append(float(reward))
    return returns


def _play(job: Job) -> list[float]:
    from fogplan_lab.xland.simulator import XMiniGrid  # which brings in JAX

    settings = replace(job.agent, world=job.agent.world or "xland")
    told = {"world": told_world(job.ruleset, settings.load_world())}
    first = job.number * _SEEDS_PER_RULESET
    try:
        with settings.build(**told if job.is_told else {"experiment": True}) as agent:
            return play_trials(
                XMiniGrid(job.level, job.ruleset), agent, range(first, first + job.trials), not job.is_told
            )
    except Exception as error:
        error.add_note(f"in ruleset {job.number} of {job.group}")
        raise


def evaluate(
    jobs: Sequence[Job], workers: int | None, advance: Callable[[int], None]
) -> list[dict[str, Any]]:
    """A row for each group and agent. The percentile is over rulesets, of their mean return."""
    returns: dict[tuple[str, bool], list[list[float]]] = {}
    for job, played in zip(jobs, in_order(_play, jobs, workers), strict=True):
        returns.setdefault((job.group, job.is_told), []).append(played)
        advance(job.trials)
    return [
        {
            "benchmark": group,
            "agent": CEILING if is_told else LEARNER,
            "rulesets": len(table),
            "return": float(np.mean(table)),
            "20th_percentile": float(np.percentile(np.mean(table, axis=1), 20)),
            "success": float(np.mean(np.array(table) > 0)),
            "first_trial": fmean(each[0] for each in table),
            "last_five": float(np.mean([each[-_LAST_TRIALS:] for each in table])),
            "by_trial": np.mean(table, axis=0).tolist(),
            "by_ruleset": np.mean(table, axis=1).tolist(),
        }
        for (group, is_told), table in returns.items()
    ]
