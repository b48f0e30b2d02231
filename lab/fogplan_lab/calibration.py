"""Measures what a level pays for a step and for a win, on seeds that do not depend on the run."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial
from itertools import product
from random import Random

from fogplan.learning.recording import play
from fogplan.rewards import RewardHistory
from fogplan.success import load_test
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Decision
from fogplan_lab.episode import AgentSettings
from fogplan_lab.referee import Referee
from fogplan_lab.scenario import Scenario

# The first is played twice, which shows a count-based bonus to vary.
_SEEDS = 0, *range(15)
# The seeds are played again with this share of random actions, to find what failures pay.
_NOISE = 0.5


def referee_for(scenario: Scenario, settings: AgentSettings) -> Referee:
    """A referee whose verdict on an episode is the same in any worker or shard. It calibrates on demand."""
    return Referee(load_test(scenario.success), cache(partial(_calibrate, scenario, settings)))


def _calibrate(scenario: Scenario, settings: AgentSettings) -> RewardHistory:
    with closing(scenario.make()) as env, replace(settings, temperature=0, costs=False).build() as agent:
        random, actions = Random(0), int(env.action_space.n)  # type: ignore[attr-defined]

        def at_random(noise: float, _: Decision) -> int | None:
            return random.randrange(actions) if random.random() < noise else None

        for noise, seed in product((0, _NOISE), _SEEDS):
            with suppress(InvalidInput):
                play(env, agent, seed, partial(at_random, noise))
        return agent.reward_history
