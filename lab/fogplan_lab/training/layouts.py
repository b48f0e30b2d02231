"""Levels as fully observed at reset. The atlas is fitted to them, and the training simulator plays them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan import Agent
from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.options import Options
from fogplan_core.world.tables import LOCK, TOOL, WINNING
from fogplan_core.world.tiles import NOTHING, Tiles
from fogplan_lab.scenario import Scenario, need_minigrid
from fogplan_lab.training.hindsight import true_view, with_full_sight
from fogplan_lab.training.recipe import Task
from fogplan_planner.reference import ReferenceProblem
from fogplan_planner.slot import PlannerBatch
from fogplan_ranker.atlas.mixture import LONGEST_SIDE, WANTED_PLACE, WANTED_TOOL
from fogplan_ranker.atlas.truth import Truth, truth_of

_LONGEST_MAP_SIDE = MAX_MAP_SIDE - 2  # without its ring


class Layout(NamedTuple):
    tiles: Tiles
    start: tuple[int, int, int]  # column, row and heading
    mission: str
    max_steps: int
    truth: Truth
    wanted: NDArray[np.uint8]  # by cell, a bit for the kind of wanted thing that it holds


def fits_an_atlas(scenario: Scenario) -> bool:
    """Whether the level is small enough for an atlas.

    Raises InvalidInput if it cannot be trained on at all.
    """
    with scenario.make() as env:
        need_minigrid(env, "training")
        level: Any = env.unwrapped
        side: int = max(level.width, level.height)
    if side > _LONGEST_MAP_SIDE:
        raise InvalidInput(
            scenario.env_id, f"training takes grids of up to {_LONGEST_MAP_SIDE} cells a side, not {side}"
        )
    return side <= LONGEST_SIDE


def draw_layouts(job: tuple[str, range, Task]) -> list[Layout]:
    env_id, seeds, task = job
    agent, batch, layouts = Agent("frontier", False, **task.agent_options()), PlannerBatch(1), []
    with Scenario(env_id, task.env_args).make() as env:
        for seed in seeds:
            agent.reset()
            agent.act(env.reset(seed=seed)[0])
            assert agent.belief
            layouts.append(_layout(env.unwrapped, agent.belief, batch))
    return layouts


def _layout(level: Any, first: Belief, batch: PlannerBatch) -> Layout:
    first, tiles, position = true_view(level, first)
    belief = with_full_sight(first, tiles, position)
    batch.put(0, belief, Options(world=belief.world))
    truth, wanted, compiled_world = (
        truth_of(batch.slots[0]),
        np.zeros(tiles.shape, np.uint8),
        compiled_world_of(belief),
    )
    for x, y in ReferenceProblem(belief).named_cells():
        cell = x + position[0], y + position[1]
        wanted[cell] = truth.wants[cell]
    traits = np.ctypeslib.as_array(compiled_world.tables.traits)[tiles]
    colours = np.ctypeslib.as_array(compiled_world.tables.colour)[tiles]
    if not wanted.any():
        wanted[traits & WINNING != 0] = 1 << WANTED_PLACE
    tools = (traits & TOOL != 0) & np.isin(colours, colours[traits & LOCK != 0])
    if tools.any():
        bare = with_full_sight(first, np.where(tools, NOTHING, tiles), position)
        if any(
            ReferenceProblem(bare, 1 << index).relaxed_steps() is None
            for index in range(len(first.goal.clauses))
        ):
            wanted[tools] |= 1 << WANTED_TOOL
    return Layout(tiles, (*position, first.start_heading), first.mission, level.max_steps, truth, wanted)
