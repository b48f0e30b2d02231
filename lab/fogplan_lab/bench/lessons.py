"""Compare teachers: the same learner and seeds, and as many demonstrations of each."""

from contextlib import suppress
from statistics import fmean

import numpy as np
import torch

from fogplan_core.errors import InvalidInput
from fogplan_lab.bench import Row
from fogplan_lab.episode import Expert, play
from fogplan_lab.evaluation.bot import BotFailed
from fogplan_lab.learner import Demonstration, Learner, fit, success_rate
from fogplan_lab.shocks.base import Env

_LEARNER_SEEDS, _MOST_TESTS = 3, 1000


def compare_teachers(
    env_id: str, env: Env, teachers: dict[str, Expert], seeds: range, epochs: int = 10
) -> list[Row]:
    """Only the seeds that every teacher wins are taught."""
    torch.set_num_threads(1)
    lessons = [[_demonstrate(env, teacher, seed) for teacher in teachers.values()] for seed in seeds]
    unseen = range(seeds.stop, seeds.stop + min(len(seeds), _MOST_TESTS))
    rows = []
    for column, name in enumerate(teachers):
        demonstrations = [shown for each in lessons if all(each) and (shown := each[column])]
        if not demonstrations:
            raise InvalidInput("env", f"there is no seed of {env_id} that both teachers win")
        greedy, sampled = [], []
        for learner_seed in range(_LEARNER_SEEDS):
            torch.manual_seed(learner_seed)
            learner = Learner()
            fit(learner, demonstrations, epochs)
            greedy.append(success_rate(learner, env, unseen))
            sampled.append(success_rate(learner, env, unseen, sample=True))
        rows.append(
            {
                "env": env_id,
                "teacher": name,
                "demonstrations": len(demonstrations),
                "steps": fmean(len(each.actions) for each in demonstrations),
                **{f"seed_{seed}": rate for seed, rate in enumerate(greedy)},
                "success": fmean(greedy),
                "success_sampling": fmean(sampled),
            }
        )
    return rows


def _demonstrate(env: Env, teacher: Expert, seed: int) -> Demonstration | None:
    with suppress(BotFailed):
        steps = list(play(env, teacher, seed))
        if steps[-1].won:
            actions = np.array([step.action for step in steps])
            images = np.array([step.observation["image"] for step in steps])
            return Demonstration(steps[0].observation["mission"], images, actions, actions)
    return None
