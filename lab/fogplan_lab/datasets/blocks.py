"""Blocks of seeds: the unit of work of `collect`, each kept as one file."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from multiprocessing import parent_process
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fogplan import FogplanError, InvalidInput
from fogplan_core.files import atomic_writer
from fogplan_lab.calibration import referee_for
from fogplan_lab.datasets.levels import level_of
from fogplan_lab.datasets.recording import Columns, Recipe, Tape, record, replays
from fogplan_lab.origin import Origin, differences, origin_of
from fogplan_lab.origin.ranker import with_ranker
from fogplan_lab.referee import Referee
from fogplan_lab.workers import shared_agent

SEEDS_PER_BLOCK = 16


class Block(NamedTuple):
    recipe: Recipe
    origin: Origin
    overwrite: bool
    folder: Path
    number: int

    @property
    def path(self) -> Path:
        return self.folder / f"{self.number}.npz"

    @property
    def seeds(self) -> range:
        first = self.recipe.first_seed + self.number * SEEDS_PER_BLOCK
        return range(first, first + SEEDS_PER_BLOCK)


class DamagedBlock(FogplanError):
    pass


def record_block(block: Block) -> Block:
    """Make the block's file, unless an earlier run left a sound one."""
    if parent_process() and (names := list(differences(block.origin, _origin_in_worker(block.recipe)))):
        raise FogplanError(f"changed while this was running: {', '.join(names)}")
    with block.recipe.tapes() as tapes:
        with suppress(DamagedBlock):
            if _still_holds(block, tapes):
                return block
        expert = shared_agent(block.recipe.agent)
        referees = _referees(block.recipe, str(block.origin))
        plays = (
            partial(record, block.recipe, level_of(seed, tapes), level_of(seed, referees), expert, seed)
            for seed in block.seeds
        )
        played = [with_ranker(block.origin["ranker"], each) for each in plays]
    _save(block, played)
    return block


@lru_cache(maxsize=1)
def _referees(recipe: Recipe, origin: str) -> list[Referee]:
    """One for each level, kept from block to block so that each calibrates once at most."""
    return [referee_for(scenario, recipe.agent) for scenario in recipe.scenarios]


@cache
def _origin_in_worker(recipe: Recipe) -> Origin:
    """The origin as this worker sees it, which may differ: it loads everything anew, maybe much later."""
    return origin_of(recipe.scenarios, recipe.agent)


def _still_holds(block: Block, tapes: list[Tape]) -> bool:
    """Whether an earlier run's episodes still replay. No digest covers all that an environment reads."""
    for episode in read_block(block):
        if isinstance(episode, str):
            continue
        seed = int(episode["seed"][0])
        level = level_of(seed, block.recipe.scenarios).command_line()
        if block.origin[level]["behaviour"] and not replays(level_of(seed, tapes), episode):
            if block.overwrite:
                return False
            raise InvalidInput(
                "dataset",
                f"seed {seed} of {level} no longer plays as in {block.path}; "
                "restore the environment to resume, or pass --overwrite to record it again",
            )
    return True


def _save(block: Block, played: list[Columns | str]) -> None:
    """Write a block atomically."""
    episodes = [each for each in played if not isinstance(each, str)]
    causes = [each if isinstance(each, str) else "" for each in played]
    names = episodes[0] if episodes else ()
    columns: dict[str, Any] = {name: np.concatenate([each[name] for each in episodes]) for name in names}
    try:
        with atomic_writer(block.path) as file:
            np.savez_compressed(file, first_seed=block.seeds.start, drop_causes=causes, **columns)
    except OSError as error:
        raise FogplanError(
            f"cannot write {block.path}: {error.strerror}; run this again to resume"
        ) from error


def read_block(block: Block) -> Iterator[Columns | str]:
    """For each of its seeds in order, the demonstration or the cause for which it was dropped."""
    try:
        with np.load(block.path) as file:
            columns = dict(file)
        if columns.pop("first_seed") != block.seeds.start:
            raise ValueError("it holds other seeds")
        causes = columns.pop("drop_causes").tolist()
        starts = np.unique(columns["seed"], return_index=True)[1].tolist() if columns else []
    # A damaged archive can raise almost anything.
    except Exception as error:
        raise DamagedBlock(f"{block.path} is damaged ({error}); run this again to replace it") from error
    spans = zip(starts, [*starts[1:], None], strict=False)
    for cause in causes:
        if cause:
            yield cause
        else:
            rows = slice(*next(spans))
            yield {name: column[rows] for name, column in columns.items()}
