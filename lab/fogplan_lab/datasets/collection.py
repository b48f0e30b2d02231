"""Collect a dataset: blocks of seeds first, then one dataset that is moved into place whole."""

import json
import math
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from importlib.metadata import version
from itertools import count, islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock, Timeout
from minari.dataset.minari_dataset import DATASET_ID_RE
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage.datasets_root_dir import get_dataset_path
from minigrid.envs.babyai.core.verifier import use_done_actions

from fogplan_core.errors import FogplanError, InvalidInput
from fogplan_lab.datasets.recording import SEEDS_PER_BLOCK, Block, Columns, Recipe, read_block, record_block
from fogplan_lab.datasets.writing import write_dataset
from fogplan_lab.workers import check_shard, in_order

FORMAT_VERSION = 1
# Seeds in a row that may all be dropped before a run gives up.
_PATIENCE = 256


class Collection:
    """`episodes` kept episodes, the first that the seeds give, however the work is split."""

    def __init__(
        self,
        recipe: Recipe,
        dataset_id: str,
        episodes: int,
        overwrite: bool = False,
        parts: Path | None = None,
    ) -> None:
        self._recipe, self._id, self._episodes, self._overwrite = recipe, dataset_id, episodes, overwrite
        self._namespace = _namespace_of(dataset_id)
        self._env = recipe.viewed(recipe.scenario.make())
        self.path = get_dataset_path(dataset_id)
        self._check_target()
        # Minari passes over hidden folders.
        hidden, self._name = get_dataset_path() / ".fogplan", quote(dataset_id, safe="")
        self._staging = hidden / "staging" / self._name
        self._parts = (parts or hidden / "parts") / self._name

    def shard_blocks(self, shard: int, shards: int) -> list[Block]:
        check_shard(shard, shards)
        numbers = range(shard, math.ceil(self._episodes / SEEDS_PER_BLOCK), shards)
        return [Block(self._recipe, self._parts, number) for number in numbers]

    def record(self, blocks: list[Block], workers: int | None, advance: Callable[[int], None]) -> None:
        self._claim_parts()
        for _ in in_order(record_block, blocks, workers):
            advance(SEEDS_PER_BLOCK)

    def finish(self, workers: int | None, advance: Callable[[int], None]) -> None:
        """Record the blocks that are still missing, and publish the dataset."""
        try:
            with FileLock(f"{self._staging}.lock", blocking=False):
                self._claim_parts()
                shutil.rmtree(self._staging, ignore_errors=True)
                with closing(self._endless_blocks(workers)) as blocks:
                    episodes = islice(_episodes_in(blocks, advance), self._episodes)
                    write_dataset(self._staging / "new", self._id, self._env, episodes, self._provenance())
                self._publish()
        except Timeout as error:
            raise FogplanError(f"another run is collecting {self._id}") from error

    def _endless_blocks(self, workers: int | None) -> Generator[Block, None, None]:
        """Workers run ahead of their reader, so they get further seeds only if dropped ones call for it."""
        certain = self.shard_blocks(0, 1)
        further = (Block(self._recipe, self._parts, number) for number in count(len(certain)))
        for blocks in (certain, further):
            yield from in_order(record_block, blocks, 1 if len(certain) == 1 else workers)

    def _provenance(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "version": version("fogplan"),
            "minigrid_version": version("minigrid"),
            "done_actions": bool(use_done_actions),
            # A server's address may change between runs, and is nothing to publish.
            "recipe": asdict(replace(self._recipe, agent=replace(self._recipe.agent, connect=None))),
        }

    def _check_target(self) -> None:
        if self.path.exists() and not (self.path / "data").is_dir():
            raise InvalidInput("dataset", f"{self.path} exists and is not a dataset")
        if self.path.exists() and not self._overwrite:
            raise InvalidInput("dataset", f"{self._id} exists; pass --overwrite to replace it")

    def _claim_parts(self) -> None:
        """Blocks of an earlier run are used only if it had the same recipe."""
        note, provenance = self._parts / "recipe.json", json.dumps(self._provenance())
        with FileLock(f"{self._parts}.lock"):
            if any(self._parts.glob("*.npz")) and not (note.exists() and note.read_text() == provenance):
                if not self._overwrite:
                    raise InvalidInput(
                        "dataset",
                        f"an unfinished run of {self._id} had other settings or versions (see {note}); "
                        "repeat them to resume, or pass --overwrite to start again",
                    )
                shutil.rmtree(self._parts)
            if not any(self._parts.glob("*.npz")):
                self._parts.mkdir(exist_ok=True)
                note.write_text(provenance)

    def _publish(self) -> None:
        self._check_target()
        if self._namespace and self._namespace not in list_local_namespaces():
            create_namespace(self._namespace)
        if self.path.exists():
            self.path.rename(self._staging / "old")
        (self._staging / "new").rename(self.path)
        shutil.rmtree(self._staging)
        shutil.rmtree(self._parts)


def _namespace_of(dataset_id: str) -> str:
    match = DATASET_ID_RE.fullmatch(dataset_id)
    if not (match and match["version"]) or {"", "data"} & set(dataset_id.split("/")):
        raise InvalidInput(
            "dataset",
            f"{dataset_id!r} is not a Minari id such as demos/boss-v0 (letters, digits, - and _; a version; "
            "a namespace of two letters or more, other than 'data')",
        )
    return dataset_id.rpartition("/")[0]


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
