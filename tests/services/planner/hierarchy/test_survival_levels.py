"""Each feature of the hierarchical planner on a MiniGrid level, against exact value iteration."""

from contextlib import suppress
from random import Random
from statistics import fmean

import pytest
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, InvalidInput, World
from fogplan_core.belief.parts import Creature
from fogplan_core.belief.value import compiled_world_of
from fogplan_lab.episode import play
from fogplan_lab.survival import FEATURES, level
from survival_levels import regrets

EPISODES = 16
CLOSE = 0.05  # five steps


def gap(feature, full_view=True, world=None):
    return fmean(regrets(feature, EPISODES, full_view, world))


def misdescribed(feature, old, new):
    text = str(level(feature).truth)
    assert old in text
    return World.parse(text.replace(old, new))


@pytest.mark.parametrize("feature", [name for name in FEATURES if name != "archer"])
def test_the_return_is_within_five_steps_of_the_optimum(feature):
    assert gap(feature) <= CLOSE


def test_missiles_are_dodged():
    """The optimum also draws a shot before it enters a lane, which the lookahead is too short to find."""
    gaps = list(regrets("archer", EPISODES, True))
    assert sum(each <= CLOSE for each in gaps) > EPISODES / 2
    assert fmean(gaps) < gap("archer", world=misdescribed("archer", "range = 5", "range = 1"))


@pytest.mark.parametrize("feature", ["workshop", "ford", "thirst", "vein", "orchard", "brute"])
def test_a_partial_view_costs_a_few_steps(feature):
    assert gap(feature, full_view=False) <= 2 * CLOSE


def test_the_search_begins_where_the_tile_is_likely():
    misled = misdescribed("vein", 'among = "rock"', 'among = "tree"')
    assert gap("vein", False) <= CLOSE < gap("vein", False, misled)


def test_a_reason_gives_the_chain_of_purposes():
    env = level("workshop")
    reasons = {step.decision.reason for step in play(FullyObsWrapper(env), Agent(world=env.truth), seed=1)}
    assert "use the tree, to build the bench, to craft, to use the gem" in reasons


@pytest.mark.parametrize("feature", FEATURES)
def test_the_advised_action_costs_least_and_costs_change_no_action(feature):
    env = level(feature)
    plain, priced = (list(play(env, Agent(world=env.truth, costs=costs), seed=0)) for costs in (False, True))
    assert [step.action for step in plain] == [step.action for step in priced]
    assert all(step.decision.costs[step.action] == min(step.decision.costs) for step in priced)


@pytest.mark.parametrize("feature", FEATURES)
def test_the_belief_follows_random_actions(feature):
    env = level(feature, max_steps=40)
    agent = Agent(world=env.truth)
    for seed in range(4):
        poses = []

        def compare(_, poses=poses):
            x, y, heading = agent.belief.pose
            poses.append((env.agent_pos[0] - x, env.agent_pos[1] - y, env.agent_dir - heading))
            assert agent.belief.counters == env.counters

        list(play(env, agent, seed, noise=0.5, watch=compare))
        assert len(set(poses)) == 1


@pytest.mark.parametrize("feature", ["brute", "archer", "camp"])
def test_a_belief_with_any_creatures_is_refused_or_gives_an_action(feature):
    """`make test-bounds` runs this with every array index checked."""
    env, dice = level(feature), Random(0)
    agent, (obs, _) = Agent(world=env.truth), env.reset(seed=0)
    obs = env.step(agent.act(obs).action)[0]
    belief, answers = agent.belief, 0
    tiles = [8, *list(compiled_world_of(belief).legend.tiles)[-20:]]

    def creature():
        place = dice.randint(-8, 8), dice.randint(-8, 8)
        return Creature(*place, *dice.choices(tiles, k=2), *dice.choices(range(4), k=4))

    for _ in range(200):
        creatures = tuple(creature() for _ in range(dice.randint(1, 32)))
        with suppress(InvalidInput):
            agent.belief = belief._replace(creatures=creatures, commitment=dice.randrange(1000))
            answers += agent.act(obs).action is not None
    assert answers > 100
