"""Everything that decides what a training run produces."""

import json
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from fogplan_core.world.model import World

MULTI_ROOM = tuple(
    f"BabyAI-{level}"
    for level in (
        "GoTo-v0", "GoToObjMaze-v0", "Pickup-v0", "Open-v0", "Unlock-v1",
        "UnblockPickup-v0", "FindObjS7-v0", "Synth-v0", "SynthSeq-v0", "BossLevel-v0",
    )
)  # fmt: skip
# Levels in which things have their usual places.
PATTERNED = tuple(
    f"MiniGrid-{level}-v0"
    for level in (
        "Empty-16x16", "Dynamic-Obstacles-16x16", "Empty-8x8", "DoorKey-16x16", "LavaCrossingS9N1",
        "LavaCrossingS11N5", "SimpleCrossingS9N1", "SimpleCrossingS11N5", "LavaGapS7", "FourRooms",
        "LockedRoom", "KeyCorridorS4R3", "KeyCorridorS6R3",
    )
)  # fmt: skip
_SMALL_ROOMS = tuple(
    f"BabyAI-{level}-v0" for level in ("GoToLocal", "GoToObj", "OpenDoor", "MiniBossLevel", "OneRoomS16")
)
DEFAULT_ENVS = (*MULTI_ROOM, *PATTERNED, *_SMALL_ROOMS, "MiniGrid-DoorKey-8x8-v0", "Fogplan-Hall-v0")
# Patterns for the families that the shipped model has never met.
HELD_OUT = (
    "MiniGrid-ObstructedMaze-*-v1", "MiniGrid-Maze*", "MiniGrid-Memory*", "MiniGrid-MultiRoom-*",
    "BabyAI-PutNextS*", "BabyAI-MoveTwoAcross*", "Fogplan-Maze-v0", "Fogplan-RandomLayout-v0",
    "Fogplan-Orchard-v0", "Fogplan-Two*",
)  # fmt: skip
# These have no rules but MiniGrid's, and a target that is as likely in one place as in another.
SIMULATED = frozenset((*MULTI_ROOM, *_SMALL_ROOMS, "MiniGrid-FourRooms-v0", "Fogplan-Hall-v0"))
SIMULATED_PER_EPISODE = 8

# Evaluation counts seeds from 0, so it meets none of these.
_FIRST_TRAINING_SEED = 1 << 30
_SEEDS_PER_RUN = 1 << 24


class Task(NamedTuple):
    """What the agent is told beside the observations, and what the environments are made with."""

    world: str = ""  # the text of a world file
    mission: str | None = None
    env_args: tuple[str, ...] = ()

    def agent_options(self) -> dict[str, Any]:
        return {"world": World.parse(self.world) if self.world else None, "mission": self.mission}


USUAL_TASK = Task()


@dataclass(frozen=True)
class Recipe:
    """Counts are for each environment."""

    size: str
    envs: tuple[str, ...]
    seed: int
    labelled_episodes: int
    epochs: int
    rounds: int
    round_episodes: int
    layouts: int
    start: str = "learned"  # a ranker's name
    task: Task = USUAL_TASK

    def simulates(self, env_id: str) -> bool:
        return env_id in SIMULATED and self.task == USUAL_TASK

    @property
    def played_in_a_round(self) -> int:
        return (
            sum(SIMULATED_PER_EPISODE if self.simulates(each) else 1 for each in self.envs)
            * self.round_episodes
        )

    @property
    def layout_seeds(self) -> range:
        first = _FIRST_TRAINING_SEED + self.seed * _SEEDS_PER_RUN
        return range(first, first + self.layouts)

    def seeds(self, round_index: int | None) -> range:
        """Those of a round of tuning or, for None, of the labelled episodes."""
        first = self.layout_seeds.stop
        if round_index is None:
            return range(first, first + self.labelled_episodes)
        first += self.labelled_episodes + round_index * self.round_episodes
        return range(first, first + self.round_episodes)

    def __str__(self) -> str:
        return json.dumps(asdict(self))
