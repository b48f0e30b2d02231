"""Measures what a level pays for a step and for a win, on seeds that do not depend on the run."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial

from fogplan.learning import play
from fogplan.rewards import RewardHistory
from fogplan.success import load_test
from fogplan_core.errors import InvalidInput
from fogplan_lab.episode import AgentSettings
from fogplan_lab.referee import Referee
from fogplan_lab.scenario import Scenario

# The first is played twice, which shows a count-based bonus to vary.
_SEEDS = 0, *range(15)


def referee_for(scenario: Scenario, settings: AgentSettings) -> Referee:
    """A referee whose verdict on an episode is the same in any worker or shard. It calibrates on demand."""
    return Referee(load_test(scenario.success), cache(partial(_calibrate, scenario, settings)))


def _calibrate(scenario: Scenario, settings: AgentSettings) -> RewardHistory:
    with closing(scenario.make()) as env, replace(settings, temperature=0, costs=False).build() as agent:
        for seed in _SEEDS:
            with suppress(InvalidInput):
                play(env, agent, seed, choose=lambda _: None)
        return agent.reward_history
