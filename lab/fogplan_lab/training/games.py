"""Steps many episodes in lockstep, and gives their observations as the planner's batch inputs."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan.last_step import LastStep
from fogplan.observations import read_observation
from fogplan.options import Task
from fogplan.rewards import RewardHistory
from fogplan.success import infer, stated_verdict
from fogplan_core.engine.batch import Batch
from fogplan_core.goal.verbs import MEANINGS
from fogplan_core.inputs import DIRECTION, ENDED, EXECUTED, OFFSET, SKIP, pack_input
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env
from fogplan_lab.training.layouts import Layout

# An agent that has abstained this often in a row will not finish.
_PATIENCE = 4
_GOAL_PURPOSES = {meaning.purpose for meaning in MEANINGS.values()}


class Play(NamedTuple):
    level: int
    env_id: str
    seed: int
    layout: Layout | None = None  # to be simulated, in place of the environment
    sweep: bool = False


class Games(ABC):
    is_monitored: bool
    images: bytes

    def __init__(self, count: int) -> None:
        self.missions: list[str] = []
        # An `Input` each; SKIP once it is over.
        self.inputs = np.frombuffer(bytearray(pack_input(channels=3) * count), np.int32).reshape(count, -1)
        self.spent, self.won = np.zeros(count, np.float32), np.zeros(count, np.bool_)
        # In a sweep: the chance that no copy of the target would have been seen yet.
        self.unfound, self.copies = np.ones(count, np.float32), np.zeros(count, np.float32)

    @property
    def are_over(self) -> bool:
        return bool((self.inputs[:, ENDED] == SKIP).all())

    @abstractmethod
    def step(self, batch: Batch, actions: NDArray[np.int64]) -> None: ...


class Environments(Games):
    is_monitored = True

    def __init__(self, plays: Sequence[Play], task: Task, env_args: tuple[str, ...]) -> None:
        super().__init__(len(plays))
        self._task, self._images, self._idle = task, [b""] * len(plays), [0] * len(plays)
        self._rewards = [RewardHistory() for _ in plays]
        self.envs, used = list[Env](), Counter[str]()
        for index, play in enumerate(plays):
            self.envs.append(_environment(Scenario(play.env_id, env_args), used[play.env_id]))
            used[play.env_id] += 1
            self.missions.append(self._note(index, self.envs[index].reset(seed=play.seed)[0]))
        self.inputs[1:, OFFSET] = np.cumsum(list(map(len, self._images)))[:-1]
        self.images = b"".join(self._images)

    def _note(self, index: int, observation: Any) -> str:
        image, direction, text, _ = read_observation(
            observation, self._task.mission, True, self._task.default_mission
        )
        self.inputs[index, OFFSET + 1 : DIRECTION + 1] = *image.shape, -1 if direction is None else direction
        self._images[index] = image.tobytes()
        return text or ""

    def step(self, batch: Batch, actions: NDArray[np.int64]) -> None:
        going = np.flatnonzero(self.inputs[:, ENDED] != SKIP)
        self.spent[going] += 1
        for index, action in zip(going.tolist(), actions[going].tolist(), strict=True):
            observation, reward, terminated, truncated, info = self.envs[index].step(action)
            self._idle[index] = (
                0 if batch.slots[index].now.state.plan_header.length else self._idle[index] + 1
            )
            self.inputs[index, EXECUTED] = action if self._idle[index] else -1
            if terminated or truncated or self._idle[index] == _PATIENCE:
                # No noise is added here, so the last action of a plan for the goal is what meets it.
                aim, won = batch.slots[index].now.state.plan_header, stated_verdict(None, info)
                last = LastStep.MET if aim.length == 1 and aim.purpose in _GOAL_PURPOSES else LastStep.UNMET
                if won is None:
                    won = infer(last, float(reward), terminated, self._rewards[index])
                self.inputs[index, ENDED], self.won[index] = SKIP, bool(won)
            else:
                self._rewards[index].add(float(reward))
                self._note(index, observation)
        self.images = b"".join(self._images)


@cache
def _environment(scenario: Scenario, copy: int) -> Env:
    return scenario.make()
