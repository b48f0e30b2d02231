"""How much to run, and the running of one arm over many seeds."""

from typing import NamedTuple

from fogplan_core.ports import Ranker
from fogplan_lab.episode import Expert, run_episode
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env
from fogplan_ranker.load import load_ranker

DOOR_KEY = Scenario("MiniGrid-DoorKey-8x8-v0")
GO_TO_OBJ = Scenario("BabyAI-GoToObj-v0")
GO_TO_OBJ_MAZE = Scenario("BabyAI-GoToObjMaze-v0")
JAMMED_DOOR = Scenario("Fogplan-TwoRoutes-v0", shocks=("jammed-door",))
# Trials count their seeds from 0, so no trial meets a seed that anything was trained on.
FIRST_TRAINING_SEED = 1 << 20


class Setup(NamedTuple):
    quick: bool = False
    ranker_name: str = "learned"

    def size(self, full: int) -> int:
        return max(full // 8, 2) if self.quick else full

    def seeds(self, full: int) -> range:
        return range(self.size(full))

    def ranker(self) -> Ranker:
        return load_ranker(self.ranker_name, "cpu")


class Trials(NamedTuple):
    """A value for each seed. Every lost episode counts, solvable or not."""

    won: list[bool]
    steps: list[int]
    nodes: list[int]
    diverged: list[bool]


def run_trials(env: Env, expert: Expert, seeds: range) -> Trials:
    outcomes = [run_episode(env, expert, seed) for seed in seeds]
    return Trials(
        [each.success for each in outcomes],
        [each.steps for each in outcomes],
        [each.nodes for each in outcomes],
        [each.divergences > 0 for each in outcomes],
    )
