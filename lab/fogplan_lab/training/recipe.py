"""Everything that decides what a training run produces."""

import json
from dataclasses import asdict, dataclass
from typing import NamedTuple

MULTI_ROOM = tuple(
    f"BabyAI-{level}"
    for level in (
        "GoTo-v0", "GoToObjMaze-v0", "Pickup-v0", "Open-v0", "Unlock-v1",
        "UnblockPickup-v0", "FindObjS7-v0", "Synth-v0", "SynthSeq-v0", "BossLevel-v0",
    )
)  # fmt: skip
DEFAULT_ENVS = (
    *MULTI_ROOM,
    "BabyAI-GoToLocal-v0",
    "BabyAI-GoToDoor-v0",
    "BabyAI-OpenDoor-v0",
    "BabyAI-GoToObjMazeS5-v0",
    "BabyAI-MiniBossLevel-v0",
    "BabyAI-OneRoomS16-v0",
    "MiniGrid-FourRooms-v0",
    "MiniGrid-MultiRoom-N6-v0",
    "MiniGrid-DoorKey-16x16-v0",
    "MiniGrid-SimpleCrossingS11N5-v0",
)

SWEEPS_PER_EPISODE = 4

# Evaluation counts seeds from 0, so it meets none of these.
_FIRST_TRAINING_SEED = 1 << 30
_SEEDS_PER_RUN = 1 << 24


class Task(NamedTuple):
    """What the agent is told beside the observations."""

    world: str = ""  # the text of a world file
    mission: str | None = None


USUAL_TASK = Task()


@dataclass(frozen=True)
class Recipe:
    size: str
    envs: tuple[str, ...]
    seed: int
    labelled_episodes: int  # of each environment
    epochs: int
    rounds: int
    round_episodes: int  # sweeps of each environment
    task: Task = USUAL_TASK

    @property
    def played_in_a_round(self) -> int:
        return len(self.envs) * (self.round_episodes + len(range(0, self.round_episodes, SWEEPS_PER_EPISODE)))

    def seeds(self, round_index: int | None) -> range:
        """Those of a round of tuning or, for None, of the labelled episodes."""
        first = _FIRST_TRAINING_SEED + self.seed * _SEEDS_PER_RUN
        if round_index is None:
            return range(first, first + self.labelled_episodes)
        first += self.labelled_episodes + round_index * self.round_episodes
        return range(first, first + self.round_episodes)

    def __str__(self) -> str:
        return json.dumps(asdict(self))
