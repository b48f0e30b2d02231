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
from fogplan_lab.datasets.drops import Drops, describe_drops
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

    def write(self, episodes: Iterable[Columns], origin: Origin, drops: Drops) -> None:
        """The result appears whole or not at all. `drops` counts the seeds before the episode last read."""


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

    def finish(self, workers: int | None, advance: Callable[[int], None]) -> Drops:
        """Record the blocks that are still missing, and publish the result. Returns the dropped seeds."""
        drops = Drops()
        with self._claimed(alone=True):
            with closing(self._endless_blocks(workers)) as blocks:
                episodes = islice(_episodes_in(blocks, drops, advance), self._episodes)
                self._output.write(episodes, self._origin, drops)
            shutil.rmtree(self._parts)
        return drops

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


def _episodes_in(blocks: Iterable[Block], drops: Drops, advance: Callable[[int], None]) -> Iterator[Columns]:
    """The kept episodes. Each dropped seed is counted in `drops` as it is passed."""
    in_a_row = Drops()
    for block in blocks:
        for played in read_block(block):
            if isinstance(played, str):
                in_a_row[played] += 1
                continue
            drops.update(in_a_row)
            in_a_row.clear()
            advance(1)
            yield played
        if in_a_row.total() >= _PATIENCE:
            raise FogplanError(
                f"{in_a_row.total()} seeds in a row failed or abstained ({describe_drops(in_a_row)}); "
                "--keep-failures keeps them, and --success says what counts as a win"
            )
