"""Collect demonstrations: blocks of seeds first, then one dataset or file made of them."""

import math
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Protocol

from fogplan import FogplanError
from fogplan_lab.datasets.blocks import SEEDS_PER_BLOCK, Block, read_block, record_block
from fogplan_lab.datasets.parts import claimed, refusing_rivals
from fogplan_lab.datasets.recording import Columns, Recipe
from fogplan_lab.origin import Origin, origin_of
from fogplan_lab.workers import check_shard, in_order

# Seeds in a row that may all be dropped before a run gives up.
_PATIENCE = 256


class Output(Protocol):
    name: str
    path: Path
    overwrite: bool

    def parts_folder(self, root: Path | None) -> Path:
        """Where the blocks are kept: under `root`, if the user chose one."""

    def write(self, episodes: Iterable[Columns], origin: Origin) -> None:
        """The result appears whole or not at all."""


class Collection:
    """`episodes` kept episodes, the first that the seeds give, however the work is split."""

    def __init__(self, recipe: Recipe, output: Output, episodes: int, parts: Path | None) -> None:
        self._recipe, self._output, self._episodes = recipe, output, episodes
        self._parts = output.parts_folder(parts)
        self._origin = origin_of(recipe.scenarios, recipe.agent)

    def shard_blocks(self, shard: int, shards: int) -> list[Block]:
        check_shard(shard, shards)
        return list(map(self._block, range(shard, math.ceil(self._episodes / SEEDS_PER_BLOCK), shards)))

    def record(self, blocks: list[Block], workers: int | None, advance: Callable[[int], None]) -> None:
        with self._claimed(alone=False):
            for _ in in_order(record_block, blocks, workers, joining=True):
                advance(SEEDS_PER_BLOCK)

    def finish(self, workers: int | None, advance: Callable[[int], None]) -> None:
        """Record the blocks that are still missing, and publish the result."""
        with self._claimed(alone=True):
            with closing(self._endless_blocks(workers)) as blocks:
                self._output.write(islice(_episodes_in(blocks, advance), self._episodes), self._origin)
            shutil.rmtree(self._parts)

    @contextmanager
    def _claimed(self, alone: bool) -> Iterator[None]:
        identity, overwrite = self._recipe.settings() | self._origin, self._output.overwrite
        with refusing_rivals(self._output.name), claimed(self._parts, identity, overwrite, alone):
            yield

    def _block(self, number: int) -> Block:
        return Block(self._recipe, self._origin, self._output.overwrite, self._parts, number)

    def _endless_blocks(self, workers: int | None) -> Generator[Block, None, None]:
        """Workers run ahead of their reader, so they get further seeds only if dropped ones call for it."""
        certain = self.shard_blocks(0, 1)
        for blocks in (certain, map(self._block, count(len(certain)))):
            yield from in_order(record_block, blocks, 1 if len(certain) == 1 else workers, joining=True)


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
