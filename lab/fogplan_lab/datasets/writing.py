"""Write recorded episodes in Minari's format."""

import copy
import string
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from fogplan_core.belief import Purpose
from fogplan_core.limits import MAX_MISSION_LENGTH
from fogplan_core.tiles import LOCKED_DOOR, OPEN_DOOR, SHUT_DOOR
from fogplan_lab.datasets.recording import Columns
from fogplan_lab.shocks.base import Env

_MISSIONS = gym.spaces.Text(MAX_MISSION_LENGTH, min_length=0, charset=string.printable)


def write_dataset(
    folder: Path, dataset_id: str, env: Env, episodes: Iterable[Columns], provenance: dict[str, Any]
) -> None:
    """Stream `episodes` into `folder`, which is then a dataset wherever it is moved to."""
    rankers: set[bytes] = set()

    def buffers() -> Iterator[EpisodeBuffer]:
        for episode in episodes:
            rankers.update(episode["ranker"].tolist())
            yield _as_buffer(episode)

    seen: Any = env.observation_space
    space = gym.spaces.Dict(image=seen["image"], direction=seen["direction"], mission=_MISSIONS)
    folder.mkdir(parents=True)
    storage = MinariStorage.new(
        folder / "data", space, env.action_space, _storable_spec(env), jpeg_encoding=False
    )
    storage.update_episodes(buffers())
    storage.update_metadata(
        {
            "dataset_id": dataset_id,
            "minari_version": minari.__version__,
            "algorithm_name": f"fogplan {provenance['version']}",
            "description": "Demonstrations by fogplan, which plans from observations alone.",
            "requirements": [f"minigrid=={provenance['minigrid_version']}"],
            "fogplan": {
                **provenance,
                "ranker_versions": sorted(name.decode() for name in rankers if name),
                "subgoal_purposes": [purpose.name.lower() for purpose in Purpose],
            },
        }
    )


def _storable_spec(env: Env) -> Any:
    """Gymnasium cannot write a spec that was registered with the class itself."""
    spec: Any = copy.deepcopy(env.spec)
    if callable(spec.entry_point):
        spec.entry_point = f"{spec.entry_point.__module__}:{spec.entry_point.__name__}"
    return spec


def _as_buffer(episode: Columns) -> EpisodeBuffer:
    purpose, tile, cell = episode["subgoal"][:, 0], episode["subgoal"][:, 1], episode["subgoal"][:, 2:]
    kind = np.where(np.isin(tile >> 3, (SHUT_DOOR, LOCKED_DOOR)), OPEN_DOOR, tile >> 3)
    return EpisodeBuffer(
        seed=int(episode["seed"][0]),
        observations={
            "image": episode["image"],
            "direction": episode["direction"],
            "mission": [mission.decode() for mission in episode["mission"].tolist()],
        },
        actions=episode["action"][:-1],
        rewards=episode["reward"][:-1],
        terminations=episode["ended"][:-1, 0],
        truncations=episode["ended"][:-1, 1],
        infos={
            "advised_action": episode["advice"],
            "subgoal_purpose": purpose.astype(np.uint8),
            "subgoal_object": np.stack([kind, tile & 7], 1).astype(np.uint8),
            "subgoal_cell": cell,
        },
    )
