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
from fogplan_core.goal import NOUN_KINDS, Clause, Colour, Description, Goal, Noun, Verb
from fogplan_core.world.tiles import COLOUR_COUNT, DOORS, LANDMARKS, OPEN_DOOR, PORTABLE, WALKABLE
from fogplan_lab.training.hindsight import with_full_sight
from fogplan_lab.truth import Physics, cell_of, true_tiles, within_reach
from fogplan_planner.clauses import TAGS, agenda_for
from fogplan_planner.mission import compile_mission
from fogplan_planner.scene import scene_of

_NEGLIGIBLE = 0.02


def sweep(world: Any, agent: Agent, seed: int) -> Iterator[float]:
    """For each step, the share of the target's possible places that were still unseen before it."""
    observation, _ = world.reset(seed=seed)
    clauses = compile_mission(observation["mission"]).clauses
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
    kind = ((NOUN_KINDS[subject.noun] & LANDMARKS & ~DOORS).bit_length() or OPEN_DOOR + 1) - 1
    grid[reachable & (hosts >> (grid >> 3).astype(np.int64) & 1 == 1)] = kind << 3 | (subject.colour or 0)
    grid[~reachable] = 0
    scene = scene_of(with_full_sight(belief, grid, cell_of(world.agent_pos)), agenda_for(belief.goal).table)
    i, j = np.divmod(np.flatnonzero(scene.cells & TAGS), scene.height)
    return np.array([i + scene.left, j + scene.top])
