"""An episode with its target hidden, which tells how long the real one takes for every place it could be.

One real episode's length is mostly the luck of where its target lies. A sweep averages that luck out.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from minigrid.minigrid_env import MiniGridEnv
from numpy.typing import NDArray

from fogplan import Agent
from fogplan_core.belief import Belief, Purpose
from fogplan_core.goal import Clause, Colour, Description, Goal, Noun, Verb
from fogplan_core.world.tiles import (
    BALL,
    BOX,
    COLOUR_COUNT,
    DOORS,
    GOAL,
    KEY,
    OPEN_DOOR,
    PORTABLE,
    WALKABLE,
    tile_of,
)
from fogplan_lab.training.hindsight import with_full_sight
from fogplan_lab.true_map import true_tiles
from fogplan_lab.truth import Physics, cell_of, within_reach
from fogplan_planner.mission import compile_mission
from fogplan_planner.search.reference import Problem

_NEGLIGIBLE = 0.02
_STAND_INS: dict[Noun | str, int] = {
    Noun.OBJECT: BOX,
    Noun.KEY: KEY,
    Noun.BALL: BALL,
    Noun.BOX: BOX,
    Noun.DOOR: OPEN_DOOR,
    Noun.GOAL: GOAL,
}


def sweep(world: Any, agent: Agent, seed: int) -> Iterator[float]:
    """For each step, the share of the target's possible places that were still unseen before it."""
    observation, _ = world.reset(seed=seed)
    goal = compile_mission(observation["mission"])
    clauses = [clause for clause in goal.clauses if clause.subject.noun in _STAND_INS]
    if not clauses:
        return
    random = np.random.default_rng([seed, 2])
    real = clauses[random.integers(len(clauses))]
    colour = Colour(int(random.integers(COLOUR_COUNT)))
    verb = real.verb if real.verb in (Verb.OPEN, Verb.REACH) else Verb.FACE
    agent.reset(Goal.of(Clause(verb, Description(real.subject.noun, colour, real.subject.side))))

    places = None
    for _ in range(world.max_steps):
        decision = agent.act(observation | {"image": _without(observation["image"], colour)})
        belief = agent.belief
        assert belief
        x, y = places = _places(world, belief) if places is None else places
        chart = belief.chart
        i, j = (
            (x - chart.left).clip(0, len(chart.tiles) - 1),
            (y - chart.top).clip(0, chart.tiles.shape[1] - 1),
        )
        unseen = 1 - np.count_nonzero(chart.tiles[i, j]) / len(x) if len(x) else 0
        if unseen <= _NEGLIGIBLE or decision.action is None or decision.subgoal.purpose == Purpose.LOOK_AGAIN:
            return
        yield float(unseen)
        # The base class's step does not judge the real mission.
        observation = MiniGridEnv.step(world, decision.action)[0]


def _without(image: NDArray[np.uint8], colour: int) -> NDArray[np.uint8]:
    image = image.copy()
    # MiniGrid's numbers for doors, objects and goals are the kinds from OPEN_DOOR on.
    image[(image[..., 1] == colour) & (image[..., 0] >= OPEN_DOOR), 1] = (colour + 1) % COLOUR_COUNT
    return image


def _places(world: Any, belief: Belief) -> NDArray[np.intp]:
    """The x and y of each reachable cell where a thing would fit the belief's one description."""
    subject, grid = belief.goal.clauses[0].subject, true_tiles(world)
    reachable = np.zeros(grid.shape, np.bool_)
    reachable[tuple(np.transpose(list(within_reach(world, Physics())[0])))] = True
    hosts = DOORS if subject.noun == Noun.DOOR else (WALKABLE | PORTABLE) & ~DOORS
    assert isinstance(subject.colour, Colour)
    stand_in = tile_of(_STAND_INS[subject.noun], subject.colour)
    grid[reachable & (hosts >> (grid >> 3).astype(np.int64) & 1 == 1)] = stand_in
    grid[~reachable] = 0
    # A belief cannot have a thing where its agent stands.
    grid[cell_of(world.agent_pos)] = belief.chart.at(belief.pose.x, belief.pose.y)
    cells = Problem(with_full_sight(belief, grid, cell_of(world.agent_pos))).named_cells()
    return np.array(cells, np.intp).reshape(-1, 2).T
