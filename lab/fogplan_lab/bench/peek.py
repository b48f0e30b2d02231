"""Whether a teacher that sees the whole grid is better for a learner that does not."""

from typing import Any

from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, Decision
from fogplan_lab.bench import Row, Settings
from fogplan_lab.bench.lessons import compare_teachers
from fogplan_lab.episode import AgentSettings, Expert
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env

# Epochs for each level. On Memory the loss stays flat for long before the learner uses its memory.
_ENVS = {"MiniGrid-MemoryS7-v0": 40, "MiniGrid-MemoryS11-v0": 40, "MiniGrid-FourRooms-v0": 10}


class FullSight:
    """The same planner, shown the whole grid in place of the observation."""

    def __init__(self, agent: Agent, env: Env) -> None:
        self._agent, self._whole = agent, FullyObsWrapper(env).observation

    def reset(self) -> None:
        self._agent.reset()

    def act(self, observation: Any, /, executed_action: int | None = None) -> Decision:
        return self._agent.act(self._whole(observation), executed_action)


def measure(settings: Settings) -> list[Row]:
    rows = []
    for env_id in settings.envs or _ENVS:
        with Scenario(env_id).make() as env, AgentSettings(settings.ranker).build() as agent:
            teachers: dict[str, Expert] = {"fogplan": agent, "full sight": FullSight(agent, env)}
            rows += compare_teachers(env_id, env, teachers, settings.seeds(5000), _ENVS.get(env_id, 10))
    return rows
