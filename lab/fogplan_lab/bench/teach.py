"""Which expert is the better teacher: the same learner and seeds, and as many demonstrations of each."""

from contextlib import suppress
from statistics import fmean

import numpy as np
import torch

from fogplan_core.errors import InvalidInput
from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import AgentSettings, Expert, play
from fogplan_lab.evaluation.bot import Bot, BotFailed, bot_plays
from fogplan_lab.learner import Demonstration, Learner, fit, success_rate
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env

_EPOCHS, _LEARNER_SEEDS, _MOST_TESTS = 10, 3, 1000


def measure(settings: Settings) -> list[Row]:
    torch.set_num_threads(1)
    with AgentSettings(settings.ranker).build() as agent:
        env_ids = settings.envs or ("BabyAI-GoToLocal-v0",)
        return [row for env_id in env_ids for row in _compare(env_id, agent, settings.seeds(5000))]


def _compare(env_id: str, agent: Expert, seeds: range) -> list[Row]:
    env = Scenario(env_id).make()
    if not bot_plays(env):
        raise InvalidInput("env", f"BabyAIBot cannot play {env_id}")
    teachers: dict[str, Expert] = {"fogplan": agent, "BabyAIBot": Bot(env)}
    lessons = [[_demonstrate(env, teacher, seed) for teacher in teachers.values()] for seed in seeds]
    unseen = range(seeds.stop, seeds.stop + min(len(seeds), _MOST_TESTS))
    rows = []
    for column, name in enumerate(teachers):
        demonstrations = [shown for pair in lessons if all(pair) and (shown := pair[column])]
        if not demonstrations:
            raise InvalidInput("env", f"there is no seed of {env_id} that both teachers win")
        rates = []
        for learner_seed in range(_LEARNER_SEEDS):
            torch.manual_seed(learner_seed)
            learner = Learner()
            fit(learner, demonstrations, _EPOCHS)
            rates.append(success_rate(learner, env, unseen))
        rows.append(
            {
                "env": env_id,
                "teacher": name,
                "demonstrations": len(demonstrations),
                "steps": fmean(len(each.actions) for each in demonstrations),
                **{f"seed_{seed}": rate for seed, rate in enumerate(rates)},
                "success": fmean(rates),
            }
        )
    return rows


def _demonstrate(env: Env, teacher: Expert, seed: int) -> Demonstration | None:
    with suppress(BotFailed):
        steps = list(play(env, teacher, seed))
        if steps[-1].reward > 0:
            actions = np.array([step.action for step in steps])
            images = np.array([step.observation["image"] for step in steps])
            return Demonstration(steps[0].observation["mission"], images, actions, actions)
    return None
