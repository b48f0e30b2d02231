"""Demonstrations as a Minari dataset."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from minari.data_collector import EpisodeBuffer

from fogplan import InvalidInput
from fogplan_lab.datasets.advice import LEGENDS, as_infos
from fogplan_lab.datasets.destination import Destination
from fogplan_lab.datasets.drops import Drops, by_cause
from fogplan_lab.datasets.layout import layout_of
from fogplan_lab.datasets.levels import level_of
from fogplan_lab.datasets.metadata import about_expert, reference_scores, requirements
from fogplan_lab.datasets.recording import OBSERVED, Columns, Recipe
from fogplan_lab.datasets.writing import write_dataset
from fogplan_lab.origin import Origin


@dataclass
class MinariOutput:
    recipe: Recipe
    destination: Destination
    data_format: str = "hdf5"
    last_observation: bool = True
    reference_episodes: int | None = None
    credit: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.last_observation and self.data_format != "hdf5":
            raise InvalidInput("last-observation", "only hdf5 can do without it")
        self.name, self.path = self.destination.id, self.destination.path
        self.overwrite = self.destination.overwrite
        with self.recipe.tapes() as tapes:
            self._layout = layout_of([tape.viewed for tape in tapes])
            self._requirements = requirements([tape.viewed for tape in tapes], self._layout)

    def parts_folder(self, root: Path | None) -> Path:
        return self.destination.work_folder("parts", root)

    def write(self, episodes: Iterable[Columns], origin: Origin, drops: Drops) -> None:
        about = about_expert(origin) | {"recipe": self.recipe.settings()}
        with self.destination.staged() as folder:
            metadata = {
                "dataset_id": self.name,
                "algorithm_name": f"fogplan {about['version']}",
                "description": "Demonstrations by fogplan, which plans from observations alone.",
                "requirements": self._requirements,
                **reference_scores(self.recipe, origin["ranker"], self.reference_episodes),
                **self.credit,
            }
            write_dataset(
                folder,
                self._layout,
                self.data_format,
                map(self._as_buffer, episodes),
                lambda: metadata | {"fogplan": about | {"dropped": by_cause(drops)}},
            )

    def _as_buffer(self, episode: Columns) -> EpisodeBuffer:
        seed, rows = int(episode["seed"][0]), slice(None if self.last_observation else -1)
        seen: dict[str, Any] = {name: episode[name][rows] for name in OBSERVED if name in episode}
        if "mission" in seen:
            seen["mission"] = [mission.decode() for mission in seen["mission"].tolist()]
        return EpisodeBuffer(
            seed=seed,
            # `minari combine` keeps an episode's options, and no other metadata.
            options={"env_id": level_of(seed, self.recipe.scenarios).env_id, **LEGENDS},
            observations=seen if self._layout.is_dict else seen["image"],
            actions=episode["action"][:-1],
            rewards=episode["reward"][:-1],
            terminations=episode["terminated"][:-1],
            truncations=episode["truncated"][:-1],
            infos={name: column[rows] for name, column in as_infos(episode).items()},
        )
