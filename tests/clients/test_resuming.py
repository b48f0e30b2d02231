"""A belief goes on only in the world that it began in."""

import pytest

from fogplan import Agent, InvalidInput, VectorAgent, World, load_belief, save_belief
from playing import make

HOT = World(tiles={"red floor": {"deadly": True}})
OTHERS = {
    "tiles": HOT,
    "rules": World(rules=[{"on": "step", "stride": 2}]),
    "actions": World(actions=["right", "left", "forward"]),
    "risks": World(risks={"lost-box": False}),
    "types": World(types={"wall": [2, 13]}),
    "goal": World(goal="get to the goal"),
}


@pytest.fixture
def saved(tmp_path):
    """Gives a belief after one step, read back from a file, with the next observation and the agent."""

    def save(**options):
        env, agent = make("MiniGrid-DoorKey-8x8-v0"), Agent(**options)
        action = agent.act(env.reset(seed=0)[0]).action
        save_belief(agent.belief, tmp_path / "saved")
        return load_belief(tmp_path / "saved"), env.step(action)[0], agent

    return save


@pytest.mark.parametrize("key", OTHERS)
def test_a_belief_of_another_world_is_refused_in_either_direction(saved, key):
    for made_in, resumed_in in ((OTHERS[key], None), (None, OTHERS[key])):
        belief, agent = saved(world=made_in)[0], Agent(world=resumed_in)
        with pytest.raises(InvalidInput, match=rf"belief\.world: .* differs in its {key};"):
            agent.belief = belief
        assert agent.belief is None


def test_a_vector_takes_no_belief_if_one_is_refused(saved):
    agents = VectorAgent(2)
    with pytest.raises(InvalidInput, match=r"belief\.world"):
        agents.beliefs = [saved()[0], saved(world=HOT)[0]]
    assert agents.beliefs == (None, None)


@pytest.mark.parametrize(
    "options", [{"world": HOT}, {"world": HOT, "tile_types": {12: "deadly", 11: "solid"}}]
)
def test_it_goes_on_under_the_same_options_or_its_own_world(saved, options):
    belief, observation, original = saved(**options)
    expected = original.act(observation)
    for resumed in (Agent(**options), Agent(world=belief.world)):
        resumed.belief = belief
        assert resumed.act(observation) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"tile_types": {200: "deadly"}}),  # as every belief of 0.1.0, which records no tile types
        ({}, {"world": World(types={"anvil": 200})}),
        ({"world": World(types={"anvil": 200})}, {}),
    ],
)
def test_types_that_the_episode_has_not_met_may_differ(saved, before, after):
    (belief, observation, original), resumed = saved(**before), Agent(**after)
    resumed.belief = belief
    assert resumed.act(observation).plan == original.act(observation).plan


def test_a_name_that_the_goal_uses_may_not_differ(saved):
    belief = saved(world=World(types={"anvil": 200}), mission="pick up the anvil")[0]
    with pytest.raises(InvalidInput, match="differs in its types"):
        Agent().belief = belief


def test_an_earlier_decision_keeps_its_words_when_another_belief_is_assigned(saved):
    other, observation, agent = saved(mission="pick up the key")
    agent.reset(mission="")
    decision = agent.act(observation)
    agent.belief = other
    assert decision.reason == "no goal: the mission is empty"
