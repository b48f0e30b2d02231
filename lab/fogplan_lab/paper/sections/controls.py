"""Section 5: the search uses the belief and nothing else, writes nothing, and plans through no fog."""

import hashlib
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from minigrid.core.world_object import Goal, Wall

from fogplan_core.belief import Belief, Plan
from fogplan_core.belief.simulator import BeliefSimulator
from fogplan_core.planning import Decision
from fogplan_core.ports import Ranker
from fogplan_core.world.actions import DONE, FORWARD
from fogplan_core.world.model import USUAL_WORLD
from fogplan_core.world.tiles import UNSEEN, WALKABLE
from fogplan_lab.episode import play, run_episode
from fogplan_lab.paper.estimates import rate, ratio
from fogplan_lab.paper.parts.arms import Arm
from fogplan_lab.paper.parts.frozen_map import FrozenMap
from fogplan_lab.paper.parts.prior import WithPrior
from fogplan_lab.paper.rows import Row
from fogplan_lab.paper.sections.proposers import trained_reactive
from fogplan_lab.paper.trials import DOOR_KEY, GO_TO_OBJ, Setup
from fogplan_lab.shocks.base import Env
from fogplan_lab.truth import cell_of


def rows(setup: Setup) -> Iterator[Row]:
    env, seeds, arm = DOOR_KEY.make(), setup.seeds(100), Arm(setup.ranker())
    by_world, by_belief, steps = zip(*(swayed_steps(env, arm, seed) for seed in seeds), strict=True)
    yield Row(5, "oracle leak: episodes that a corrupt unseen world sways", 0, rate(by_world))
    yield Row(5, "oracle leak: actions that a corrupt belief changes", 0.667, ratio(by_belief, steps))
    ranker, room = WithPrior(setup.ranker(), FrozenMap(trained_reactive(setup).table)), GO_TO_OBJ.make()
    written = rate(writes_weights(room, ranker, seed) for seed in seeds)
    yield Row(5, "firewall: episodes that change the ranker's or D's fingerprint", 0, written)
    hallucinated = rate(hallucinates(env, arm, seed) for seed in seeds)
    yield Row(5, "hallucination: episodes with a plan through an unwitnessed cell", 0, hallucinated)


def swayed_steps(env: Env, arm: Arm, seed: int) -> tuple[int, int, int]:
    """Plan each step afresh, three times: as it is, in a corrupt world, and from a corrupt belief.

    Returns how many plans the world changed, how many actions the belief changed, and the steps.
    """
    world: Any = env.unwrapped
    random, swayed = np.random.default_rng(seed), []

    def compare(_: Decision) -> None:
        belief = arm.belief._replace(plan=Plan())
        honest = arm.ask(world.gen_obs(), belief, DONE).decision
        with corrupt_unseen_world(world, belief, random):
            by_world = arm.ask(world.gen_obs(), belief, DONE).decision
        by_belief = arm.ask(world.gen_obs(), corrupt_memory(belief, random), DONE).decision
        swayed.append((by_world.plan != honest.plan, by_belief.action != honest.action, 1))

    run_episode(env, arm, seed, watch=compare)
    world_count, belief_count, steps = np.sum(swayed, axis=0).tolist()
    return world_count, belief_count, steps


@contextmanager
def corrupt_unseen_world(world: Any, belief: Belief, random: np.random.Generator) -> Iterator[None]:
    """For a while, every cell that the belief has not seen holds a wall, a goal or nothing."""
    (x, y), kept = cell_of(world.agent_pos), list(world.grid.grid)
    for i, j in np.ndindex(world.width, world.height):
        if belief.chart.at(i - x + belief.pose.x, j - y + belief.pose.y) == UNSEEN:
            world.grid.set(i, j, (Wall(), Goal(), None)[random.integers(3)])
    try:
        yield
    finally:
        world.grid.grid[:] = kept


def corrupt_memory(belief: Belief, random: np.random.Generator) -> Belief:
    """The cells out of view change places at random. Those in view would be mended by the next look."""
    chart = belief.chart
    tiles, seen_at = chart.tiles.copy(), chart.seen_at.copy()
    remembered = np.pad(seen_at[1:-1, 1:-1] < belief.step, 1)
    remembered[belief.pose.x - chart.left, belief.pose.y - chart.top] = False
    order = random.permutation(np.count_nonzero(remembered))
    tiles[remembered], seen_at[remembered] = tiles[remembered][order], seen_at[remembered][order]
    return belief._replace(chart=chart._replace(tiles=tiles, seen_at=seen_at))


def writes_weights(env: Env, ranker: Ranker, seed: int) -> bool:
    """The fingerprint covers all that the ranker holds, its prior included."""
    before = hashlib.sha256(pickle.dumps(ranker)).digest()
    run_episode(env, Arm(ranker), seed)
    return hashlib.sha256(pickle.dumps(ranker)).digest() != before


def hallucinates(env: Env, arm: Arm, seed: int) -> bool:
    return any(step.decision.replanned and is_unwitnessed(arm.belief) for step in play(env, arm, seed))


def is_unwitnessed(belief: Belief) -> bool:
    """Whether the plan steps on a cell that was neither seen to be passable nor cleared by the plan."""
    simulator, outcome, cleared = (
        BeliefSimulator(belief._replace(world=USUAL_WORLD)),
        None,
        dict[tuple[int, int], int](),
    )
    for action in belief.plan.actions:
        front = (outcome.pose if outcome else belief.pose).front
        if action == FORWARD and not WALKABLE >> (cleared.get(front, belief.chart.at(*front)) >> 3) & 1:
            return True
        outcome = simulator.predict(action, outcome, keep=True)
        cleared |= outcome.edits
    return False
