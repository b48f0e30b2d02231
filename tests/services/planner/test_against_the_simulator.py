"""Properties that hold against real MiniGrid, whatever is done to the agent."""

import copy
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent
from fogplan_core.belief import NEVER, Belief, BeliefMap, Plan, Pose
from fogplan_core.belief.map_simulator import Outcome
from fogplan_core.belief.simulator import BeliefSimulator
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.planning import Abstention
from fogplan_core.ports import Ranking
from fogplan_core.world.tiles import BOX, KIND_NAMES, LAVA, NOTHING, UNSEEN, WALL
from fogplan_lab.true_map import true_tiles
from fogplan_lab.worlds import from_picture
from playing import DONE, FORWARD, Episode, make, seeded

LEVELS = st.sampled_from(
    [
        "MiniGrid-DoorKey-6x6-v0",
        "MiniGrid-BlockedUnlockPickup-v0",
        "MiniGrid-ObstructedMaze-1Dlhb-v0",
        "MiniGrid-LavaCrossingS9N2-v0",
        "MiniGrid-Empty-16x16-v0",
        "BabyAI-MiniBossLevel-v0",
        "BabyAI-PutNextS5N2Carrying-v1",
    ]
)
SEEDS = st.integers(0, 10_000)


def wander(env, agent, seed, with_compass=True):
    """Yields after each observation. Half the actions are random, and the rest lead to keys and doors."""
    dice = random.Random(seed)
    observation, _ = env.reset(seed=seed)
    action = None
    for _ in range(80):
        decision = agent.act(observation if with_compass else observation | {"direction": None}, action)
        yield decision
        action = dice.randrange(7) if decision.action is None or dice.random() < 0.5 else decision.action
        observation, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            return


def plain(tiles):
    """Walls and lava without their colours."""
    return np.where(np.isin(tiles >> 3, (WALL, LAVA)), tiles & ~np.uint8(7), tiles)


def hand_of(world):
    kind, colour, _ = world.carrying.encode() if world.carrying else (1, 0, 0)
    return kind << 3 | colour


@seeded(60)
@given(LEVELS, SEEDS, st.sampled_from([3, 5, 7, 9, 11, "full"]), st.booleans())
def test_the_belief_is_the_true_grid_wherever_it_has_been_seen(level, seed, view, monitor):
    env = FullyObsWrapper(make(level)) if view == "full" else make(level, agent_view_size=view)
    world, agent, start = env.unwrapped, Agent(monitor=monitor), None
    for decision in wander(env, agent, seed):
        if view == "full" and "Carrying" in level:
            return  # a full view shows what is in the hand only once that is put down
        belief, truth = agent.belief, np.pad(true_tiles(world), 16, constant_values=WALL << 3)
        start = start or tuple(world.agent_pos)
        chart = belief.chart
        assert belief.pose == (world.agent_pos[0] - start[0], world.agent_pos[1] - start[1], world.agent_dir)
        assert belief.hand == hand_of(world)
        i, j = np.nonzero(chart.seen_at != NEVER)
        assert len(i) >= 5
        there = truth[i + chart.left + start[0] + 16, j + chart.top + start[1] + 16]
        assert (plain(chart.tiles[i, j]) == plain(there)).all()
        assert not decision.divergences


@seeded(15)
@given(LEVELS, SEEDS)
def test_without_a_compass_the_pose_is_true_in_the_start_frame(level, seed):
    env, agent, start = make(level), Agent(), None
    world = env.unwrapped
    for _ in wander(env, agent, seed, with_compass=False):
        start = start or (np.array(world.agent_pos), world.dir_vec, world.right_vec, world.agent_dir)
        offset = world.agent_pos - start[0]
        assert agent.belief.pose == (offset @ start[1], offset @ start[2], (world.agent_dir - start[3]) % 4)


@seeded(25)
@given(LEVELS, SEEDS)
def test_the_transition_function_is_env_step(level, seed):
    env = make(level)
    world, dice = env.unwrapped, random.Random(seed)
    for _ in wander(env, Agent(), seed):
        before, action = true_tiles(world), dice.randrange(7)
        pose = Pose(*map(int, world.agent_pos), world.agent_dir)
        chart = BeliefMap(np.pad(before, 1), np.zeros(np.add(before.shape, 2), np.int32), -1, -1)
        predicted = BeliefSimulator(Belief(chart, pose, hand_of(world))).predict(action)
        twin = copy.deepcopy(world)
        twin.step(action)
        after = true_tiles(twin)
        for cell, tile in predicted.edits.items():
            opened_box = before[cell] >> 3 == BOX and predicted.hand == hand_of(world)
            before[cell] = after[cell] if opened_box else tile
        assert (predicted.pose, predicted.hand) == ((*twin.agent_pos, twin.agent_dir), hand_of(twin))
        assert (before == after).all()


@seeded(40)
@given(LEVELS, SEEDS)
def test_no_plan_crosses_an_unknown_cell_and_every_action_of_it_works(level, seed):
    agent = Agent()
    for decision in wander(make(level), agent, seed):
        belief = agent.belief
        board, last = BeliefSimulator(belief), Outcome(belief.pose, belief.hand, {})
        for action in decision.plan:
            outcome = board.predict(action, last, keep=True)
            assert belief.chart.at(*outcome.pose[:2]) >> 3 not in (UNSEEN, LAVA)
            assert action == DONE or outcome.pose != last.pose or outcome.edits
            last = outcome
        assert not decision.plan or last.pose == belief.plan.end


class Hostile:
    def __init__(self, seed, values):
        self.random, self.values, self.calls = np.random.default_rng(seed), values, 0

    def score(self, queries, deadline=None):
        self.calls += 1
        sizes = [len(query.candidates) + (self.values is None) for query in queries]
        return Ranking(
            [self.random.choice(self.values or [0], size).astype(np.float32) for size in sizes], "hostile"
        )


@seeded(30)
@given(
    st.sampled_from(["MiniGrid-LavaCrossingS9N2-v0", "MiniGrid-Dynamic-Obstacles-8x8-v0"]),
    SEEDS,
    st.sampled_from([[np.nan], [np.inf], [-np.inf], [np.nan, np.inf, -np.inf, 0], list(range(99)), None]),
)
def test_a_hostile_ranker_gets_no_unguarded_action(level, seed, values):
    ranker = Hostile(seed, values)
    episode = Episode(make(level, agent_view_size=5), Agent(ranker), seed)
    assert ranker.calls
    for step in episode.steps:
        assert step.action != FORWARD or step.observation["image"][2, 3, 0] in (1, 8)
    assert episode.won or episode.steps[-1].truncated
    assert any(decision.ranker_fallback for decision in episode.decisions) == (values is None)


@pytest.mark.parametrize("ahead", "~#oDL")
def test_the_guard_refuses_a_cached_plan_that_the_view_forbids(ahead):
    env, agent = from_picture(f"##### #>{ahead}G# #####"), Agent(monitor=False)
    observation, _ = env.reset(seed=0)
    agent.act(observation)
    agent.belief = agent.belief._replace(plan=Plan(bytes([DONE, FORWARD, FORWARD])))
    decision = agent.act(env.step(DONE)[0])
    assert (decision.action, decision.abstention) == (None, Abstention.GUARD_REFUSED)
    assert KIND_NAMES[true_tiles(env)[2, 1] >> 3] in decision.reason


def test_a_tile_of_unknown_type_is_an_obstacle():
    observation, _ = from_picture("##### #>.G# #####").reset(seed=0)
    observation["image"][3, 5] = (42, 0, 0)
    agent = Agent()
    assert agent.act(observation).action != FORWARD
    assert compiled_world_of(agent.belief).legend.name(agent.belief.chart.at(1, 0)) == "red type42"
    assert agent.belief.hand == NOTHING
