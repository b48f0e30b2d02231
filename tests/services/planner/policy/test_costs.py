"""Action costs, against the steps that the agent then takes in MiniGrid."""

import copy
import math

import pytest
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, ReplanCause, World
from fogplan_lab.worlds import from_picture
from playing import DONE, DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE, Episode, make


def steps_to_the_end(env, belief, action):
    """The steps to a win if an action comes first and an agent without costs then acts; else infinity."""
    agent, env, steps = Agent(), copy.deepcopy(env), 0
    agent.belief = belief
    while action is not None:
        obs, reward, ended, truncated, _ = env.step(action)
        steps += 1
        if ended or truncated:
            return steps if reward > 0 else math.inf
        action = agent.act(obs, action).action
    return math.inf


def exact_share(level, seeds, stride):
    """The share of all seven actions' costs that are exact, at every `stride`th step under a full view."""
    env, agent, exact = FullyObsWrapper(make(level)), Agent(costs=True), []

    def check(decision):
        belief = agent.belief
        assert decision.costs[decision.action] == min(decision.costs)
        # A full view hides the hand, so on BossLevel the agent sometimes has to test it first.
        assert decision.costs_to_goal or level == "BabyAI-BossLevel-v0"
        if (belief.step + seed) % stride == 0:
            exact.extend(
                cost == steps_to_the_end(env, belief, each) for each, cost in enumerate(decision.costs)
            )

    for seed in seeds:
        assert Episode(env, agent, seed, watch=check).won
    return sum(exact) / len(exact)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("level", "episodes", "stride"),
    [
        ("MiniGrid-DoorKey-8x8-v0", 10, 3),
        ("MiniGrid-UnlockPickup-v0", 10, 3),
        ("BabyAI-BossLevel-v0", 100, 29),
        ("MiniGrid-LavaGapS7-v0", 5, 1),
        ("BabyAI-GoToLocal-v0", 5, 1),
    ],
)
def test_costs_are_the_steps_to_the_end_of_the_episode(level, episodes, stride):
    assert exact_share(level, range(episodes), stride) >= 0.95


@pytest.mark.parametrize("level", ["MiniGrid-DoorKey-8x8-v0", "BabyAI-BossLevel-v0"])
def test_the_advised_cost_counts_down_to_the_win(level):
    for seed in range(3):
        decisions = Episode(FullyObsWrapper(make(level)), Agent(costs=True), seed).decisions
        assert [each.costs[each.action] for each in decisions] == list(range(len(decisions), 0, -1))


def test_costs_stop_at_the_last_clause_that_is_in_sight():
    mission = "pick up the ball, then get to the goal, then go to the box"
    env = from_picture("########## #>.o..G#b# ##########")
    world = World(tiles={"goal": {"ends": False}})
    decision = Agent(costs=True, mission=mission, world=world).act(env.reset(seed=0)[0])
    assert (len(decision.plan), min(decision.costs), decision.costs_to_goal) == (2, 6, True)


@pytest.mark.parametrize("full_view", [False, True])
def test_a_harmless_bump_costs_one_step_more_than_the_best_action(full_view):
    env = from_picture("###### #^..G# ######")
    env = FullyObsWrapper(env) if full_view else env
    costs = Agent(costs=True).act(env.reset(seed=0)[0]).costs
    assert costs[FORWARD] == costs[TOGGLE] == min(costs) + 1


@pytest.mark.parametrize(
    ("ahead", "mission", "world"),
    [
        ("~", "get to the goal", None),
        ("f", "get to the goal, and never step on the blue floor", None),
        ("o", "get to the goal", World(tiles={"ball": {"moves": True}})),
        ("k", "get to the goal", World(rules=[{"on": "bump", "tile": "key", "ends": "lost"}])),
    ],
)
def test_a_step_that_may_kill_or_is_forbidden_costs_infinity(ahead, mission, world):
    env = FullyObsWrapper(from_picture(f"##### #>{ahead}.# #..G# #####", legend={"f": "blue floor"}))
    costs = Agent(costs=True, mission=mission, world=world).act(env.reset(seed=0)[0]).costs
    assert costs[FORWARD] == math.inf > costs[LEFT]


def test_an_action_that_destroys_what_a_later_clause_needs_costs_infinity():
    env = FullyObsWrapper(from_picture("###### #>b..# #...o# ######", "go to the ball, then pick up the box"))
    costs = Agent(costs=True).act(env.reset(seed=0)[0]).costs
    assert costs[TOGGLE] == math.inf > costs[LEFT]


def test_cached_plans_change_no_cost():
    env, agent = FullyObsWrapper(make("BabyAI-BossLevel-v0")), Agent(costs=True)
    for seed in range(1, 5):
        obs, ended = env.reset(seed=seed)[0], False
        agent.reset()
        while not ended:
            fresh = Agent(costs=True)
            fresh.belief = agent.belief
            decision = agent.act(obs)
            assert decision.costs == fresh.act(obs).costs
            obs, _, ended, _, _ = env.step(decision.action)


def test_the_plan_is_resumed_after_an_action_that_changed_nothing():
    env, agent = FullyObsWrapper(from_picture("###### #^..G# ######")), Agent()
    plan = agent.act(env.reset(seed=0)[0]).plan
    for action in (FORWARD, TOGGLE, DONE):
        decision = agent.act(env.step(action)[0], action)
        assert (decision.cause, decision.plan, decision.nodes) == (ReplanCause.OVERRIDDEN, plan, 0)


def test_after_an_unadvised_turn_the_agent_walks_back_to_its_plan_at_the_stated_cost():
    env, agent = FullyObsWrapper(make("MiniGrid-MultiRoom-N6-v0")), Agent(costs=True)
    resumed = 0
    for seed in range(10):
        agent.reset()
        first = agent.act(env.reset(seed=seed)[0])
        turn = RIGHT if first.action == LEFT else LEFT
        second = agent.act(env.step(turn)[0], turn)
        assert first.costs[turn] == max(1 + len(second.plan), len(first.plan))
        # A search would fill a field over the whole map first.
        resumed += second.nodes < first.nodes / 4
    assert resumed >= 8


def test_after_an_unadvised_turn_a_nearer_target_is_preferred_to_the_plans():
    env, agent = FullyObsWrapper(from_picture("####### #o.>.o# #######", "pick up a ball")), Agent()
    assert agent.act(env.reset(seed=0)[0]).plan == (FORWARD, PICKUP)
    agent.act(env.step(LEFT)[0], LEFT)
    assert agent.act(env.step(LEFT)[0], LEFT).plan == (FORWARD, PICKUP)


def test_a_drop_in_the_way_costs_two_steps_and_one_out_of_the_way_costs_one():
    env = FullyObsWrapper(from_picture("######## #>kD..G# ######.# ########", "get to the goal"))
    costs = [each.costs for each in Episode(env, Agent(costs=True)).decisions]
    assert [each[DROP] - min(each) for each in costs[1:]] == [2, 1, 1, 2, 2, 1]


def test_costs_change_no_action_and_say_when_they_run_only_to_a_look():
    env = make("BabyAI-BossLevel-v0")
    for seed in range(5):
        priced = Episode(env, Agent(costs=True), seed)
        assert priced.actions == Episode(env, seed=seed).actions
        assert all(each.costs[each.action] == min(each.costs) for each in priced.decisions)
        assert not any(each.costs_to_goal for each in priced.decisions if each.ranker)
