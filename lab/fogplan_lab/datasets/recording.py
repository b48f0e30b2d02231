"""Record demonstrations, a block of seeds to a file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import Subgoal
from fogplan_lab.datasets.views import StoredView
from fogplan_lab.episode import AgentSettings, Expert, play
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env
from fogplan_lab.workers import shared_agent

SEEDS_PER_BLOCK = 16
NO_ADVICE = -1

# Columns of one episode, or of a block's end to end. Each has a row for each observation; the last row
# of what belongs to a step is padding.
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Recipe:
    """All that decides what a seed's demonstration is, and whether it is kept."""

    scenario: Scenario
    first_seed: int = 0
    agent: AgentSettings = field(default_factory=AgentSettings)
    noise: float = 0
    view: str = "symbols"
    keep_failures: bool = False
    keep_abstentions: bool = False

    def viewed(self, env: Env) -> Env:
        return env if self.view == "symbols" else StoredView(env, self.view)


class Block(NamedTuple):
    recipe: Recipe
    folder: Path
    number: int

    @property
    def path(self) -> Path:
        return self.folder / f"{self.number}.npz"


def record_block(block: Block) -> Block:
    """Make the block's file, unless an earlier run did. It appears whole or not at all."""
    if block.path.exists():
        return block
    recipe = block.recipe
    first = recipe.first_seed + block.number * SEEDS_PER_BLOCK
    with recipe.scenario.make() as env:
        expert = shared_agent(recipe.agent)
        played = [_record(recipe, env, expert, seed) for seed in range(first, first + SEEDS_PER_BLOCK)]
    kept = [episode for episode in played if episode]
    columns: dict[str, Any] = (
        {name: np.concatenate([each[name] for each in kept]) for name in kept[0]} if kept else {}
    )
    draft = block.folder / f"{uuid4().hex}.draft"
    with draft.open("wb") as file:
        np.savez_compressed(file, **columns)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(block.path)
    return block


def read_block(block: Block) -> Iterator[Columns]:
    with np.load(block.path) as file:
        columns = dict(file)
    if columns:
        _, starts = np.unique(columns["seed"], return_index=True)
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            yield {name: column[start:end] for name, column in columns.items()}


def _record(recipe: Recipe, env: Env, expert: Expert, seed: int) -> Columns | None:
    viewed, images = recipe.viewed(env), []

    def look(_decision: object = None) -> None:
        if isinstance(viewed, StoredView):
            images.append(viewed.observation({})["image"])

    steps = list(play(env, expert, seed, recipe.noise, look))
    look()
    decisions, last = [step.decision for step in steps], steps[-1]
    advice = [NO_ADVICE if decision.action is None else decision.action for decision in decisions]
    failed = not (last.terminated and last.reward > 0)
    if (failed and not recipe.keep_failures) or (NO_ADVICE in advice and not recipe.keep_abstentions):
        return None
    observations = [*(step.observation for step in steps), last.next_observation]
    return {
        "seed": np.full(len(observations), seed),
        "image": np.array(images or [observation["image"] for observation in observations]),
        "direction": np.array([observation["direction"] for observation in observations]),
        "mission": np.array([observation["mission"].encode() for observation in observations]),
        "action": np.array([*(step.action for step in steps), 0]),
        "reward": np.array([*(step.reward for step in steps), 0]),
        "ended": np.array([*((step.terminated, step.truncated) for step in steps), (False, False)]),
        "advice": np.array([*advice, NO_ADVICE], np.int8),
        "subgoal": np.array([*(decision.subgoal for decision in decisions), Subgoal()], np.int32),
        "ranker": np.array([*(decision.ranker.encode() for decision in decisions), b""]),
    }
