"""Collect a dataset: blocks of seeds first, then one dataset made of them."""

import math
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from itertools import count, islice
from pathlib import Path
from typing import Any

from minari.data_collector import EpisodeBuffer

from fogplan import FogplanError
from fogplan_lab.datasets.advice import INFOS, LEGENDS
from fogplan_lab.datasets.blocks import SEEDS_PER_BLOCK, Block, read_block, record_block
from fogplan_lab.datasets.destination import Destination
from fogplan_lab.datasets.layout import layout_of
from fogplan_lab.datasets.levels import level_of
from fogplan_lab.datasets.metadata import about_expert, reference_scores, requirements
from fogplan_lab.datasets.parts import claimed
from fogplan_lab.datasets.recording import OBSERVED, Columns, Recipe
from fogplan_lab.datasets.writing import write_dataset
from fogplan_lab.origin import origin_of
from fogplan_lab.workers import check_shard, in_order

# Seeds in a row that may all be dropped before a run gives up.
_PATIENCE = 256


class Collection:
    """`episodes` kept episodes, the first that the seeds give, however the work is split."""

    def __init__(self, recipe: Recipe, destination: Destination, episodes: int, parts: Path | None) -> None:
        self._recipe, self._destination, self._episodes = recipe, destination, episodes
        self._parts = destination.work_folder("parts", parts)
        with recipe.tapes() as tapes:
            self._layout = layout_of([tape.viewed for tape in tapes])
            self._requirements = requirements([tape.viewed for tape in tapes])
        self._origin = origin_of(recipe.scenarios, recipe.agent)
        # A server's address may change between runs, and is nothing to publish.
        self._settings = asdict(replace(recipe, agent=replace(recipe.agent, connect=None)))

    def shard_blocks(self, shard: int, shards: int) -> list[Block]:
        check_shard(shard, shards)
        return list(map(self._block, range(shard, math.ceil(self._episodes / SEEDS_PER_BLOCK), shards)))

    def record(self, blocks: list[Block], workers: int | None, advance: Callable[[int], None]) -> None:
        with self._claimed(alone=False):
            for _ in in_order(record_block, blocks, workers):
                advance(SEEDS_PER_BLOCK)

    def finish(
        self,
        workers: int | None,
        advance: Callable[[int], None],
        data_format: str,
        credit: dict[str, Any],
        reference_episodes: int | None,
    ) -> None:
        """Record the blocks that are still missing, and publish the dataset."""
        with self._claimed(alone=True):
            with self._destination.staged() as folder, closing(self._endless_blocks(workers)) as blocks:
                metadata = {
                    **self._description(),
                    **reference_scores(self._recipe, self._origin["ranker"], reference_episodes),
                    **credit,
                }
                episodes = map(self._as_buffer, islice(_episodes_in(blocks, advance), self._episodes))
                write_dataset(folder, self._layout, data_format, episodes, metadata)
            shutil.rmtree(self._parts)

    @contextmanager
    def _claimed(self, alone: bool) -> Iterator[None]:
        identity, overwrite = self._settings | self._origin, self._destination.overwrite
        with self._destination.refusing_rivals(), claimed(self._parts, identity, overwrite, alone):
            yield

    def _block(self, number: int) -> Block:
        return Block(self._recipe, self._origin, self._destination.overwrite, self._parts, number)

    def _endless_blocks(self, workers: int | None) -> Generator[Block, None, None]:
        """Workers run ahead of their reader, so they get further seeds only if dropped ones call for it."""
        certain = self.shard_blocks(0, 1)
        for blocks in (certain, map(self._block, count(len(certain)))):
            yield from in_order(record_block, blocks, 1 if len(certain) == 1 else workers)

    def _description(self) -> dict[str, Any]:
        about = about_expert(self._origin) | {"recipe": self._settings}
        return {
            "dataset_id": self._destination.id,
            "algorithm_name": f"fogplan {about['version']}",
            "description": "Demonstrations by fogplan, which plans from observations alone.",
            "requirements": self._requirements,
            "fogplan": about,
        }

    def _as_buffer(self, episode: Columns) -> EpisodeBuffer:
        seed = int(episode["seed"][0])
        seen: dict[str, Any] = {name: episode[name] for name in OBSERVED if name in episode}
        if "mission" in seen:
            seen["mission"] = [mission.decode() for mission in seen["mission"].tolist()]
        return EpisodeBuffer(
            seed=seed,
            # `minari combine` keeps an episode's options, and no other metadata.
            options={"env_id": level_of(seed, self._recipe.scenarios).env_id, **LEGENDS},
            observations=seen if self._layout.is_dict else seen["image"],
            actions=episode["action"][:-1],
            rewards=episode["reward"][:-1],
            terminations=episode["terminated"][:-1],
            truncations=episode["truncated"][:-1],
            infos={name: episode[name] for name in INFOS},
        )


def _episodes_in(blocks: Iterable[Block], advance: Callable[[int], None]) -> Iterator[Columns]:
    dropped = 0
    for block in blocks:
        dropped += SEEDS_PER_BLOCK
        for episode in read_block(block):
            dropped = 0
            advance(1)
            yield episode
        if dropped >= _PATIENCE:
            raise FogplanError(f"{dropped} seeds in a row failed or abstained; --keep-failures keeps them")
