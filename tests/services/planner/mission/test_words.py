"""A world's own words, numbered states, "any of", and remarks."""

import gymnasium
import numpy as np
import pytest

from fogplan import Agent, InvalidInput, VectorAgent, World, load_belief, save_belief
from fogplan_core.wire.goal import decode_goal, encode_goal
from fogplan_planner.mission import compile_mission
from fogplan_proto.v1 import belief_pb2 as pb

ORCHARD = World(
    words={"Plum": "purple ball", "bring back": "pick up", "plum tree": "door", "kindly": "", "berry": "ball"}
)
LEVERS = World(types={"lever": 11})
FETCH = "minigrid:MiniGrid-Fetch-8x8-N3-v0"


@pytest.mark.parametrize(
    ("text", "usual"),
    [
        ("Kindly bring back a PLUM.", "pick up a purple ball"),
        ("bring back all the plums, then open the plum tree", "pick up all purple balls, then open the door"),
        ("grab two berries", "grab two balls"),
        ("reach the goal without touching a plum", "reach the goal without touching a purple ball"),
        ("reach any of the goal squares", "reach a goal"),
        ("pick up either of the plums", "pick up a purple ball"),
        ("get a key, and don't step on any of the blue tiles", "get a key, and don't step on a blue tile"),
    ],
)
def test_a_mission_means_what_the_usual_words_do(text, usual):
    assert compile_mission(text, ORCHARD) == compile_mission(usual)


def test_a_replacement_is_not_replaced_again():
    swapped = World(words={"red": "blue", "blue": "red"})
    assert compile_mission("get a red key", swapped) == compile_mission("get a blue key")


def test_words_keep_their_spelling_in_a_file():
    world = World(words={"pick up": "go to", "color": "pick up", 'say "hi", bob': "face a ball"})
    assert World.parse(str(world)) == world
    assert dict(world.declared.words)["pick up"] == "go to"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ({"plum": "purpel ball"}, "no word 'purpel'; did you mean 'purple'"),
        ({"plum": 3}, 'words."plum".*string'),
        ({"...": "ball"}, "no word to replace"),
        ({"plum": "ball", "Plum": "key"}, "only in spelling"),
        (["plum"], "expected a table"),
    ],
)
def test_bad_words_are_named(words, cause):
    with pytest.raises(InvalidInput, match=cause):
        Agent(world=World(words=words))


def test_a_prohibition_in_own_words_is_not_dropped():
    obs, _ = gymnasium.make(FETCH).reset(seed=0)
    agent = Agent(world=ORCHARD.with_rows((), goal="pick up a key"))
    with pytest.raises(InvalidInput, match="prohibition"):
        agent.act(obs | {"mission": "frobnicate, and never touch a plum"})


@pytest.mark.parametrize(("state", "turn"), [("state0", 0), ("state1", 1), ("state 1", 1)])
def test_a_numbered_state_chooses_the_tile(state, turn):
    image = np.full((3, 3, 3), (1, 0, 0), np.uint8)
    image[0, 2], image[2, 2] = (11, 0, 0), (11, 0, 1)
    assert Agent(world=LEVERS, mission=f"toggle the {state} lever").act(image).plan == (turn, 5)


def test_a_numbered_state_can_be_sent_and_forbidden():
    goal = compile_mission("toggle the state1 lever, and never toggle a state2 lever", LEVERS)
    assert decode_goal(pb.Goal.FromString(encode_goal(goal))) == goal
    image = np.full((3, 3, 3), (1, 0, 0), np.uint8)
    image[1, 1], image[2, 2] = (11, 0, 2), (11, 0, 1)
    agent = Agent(world=LEVERS, mission="toggle a lever, and never toggle a state2 lever")
    assert agent.act(image).plan == (1, 5)
    with pytest.raises(InvalidInput, match="only a type of the world's own"):
        compile_mission("pick up a state1 key")


@pytest.mark.parametrize("world", [None, World(goal="go to a box")])
def test_a_remark_leaves_the_goal_and_the_actions_as_they_were(world, tmp_path):
    env, plain, agent, agents = (
        gymnasium.make(FETCH),
        Agent(),
        Agent(world=world),
        VectorAgent(1, world=world),
    )
    obs, _ = env.reset(seed=3)
    for text in (None, "good, keep going", "good, keep going", "warmer", None):
        told = obs | {"mission": text or obs["mission"]}
        expected, decision = plain.act(obs), agent.act(told)
        assert decision.plan == expected.plan
        assert agents.act([told])[0].reason == decision.reason
        assert ("is a remark" in decision.reason) == bool(text)
        assert agent.belief.mission == obs["mission"]
        save_belief(agent.belief, tmp_path / "belief")
        assert load_belief(tmp_path / "belief").has_remark == bool(text)
        obs, _, ended, *_ = env.step(decision.action)
        assert not ended


def test_a_remark_may_not_prohibit_or_begin_an_episode():
    agent, (obs, _) = Agent(), gymnasium.make(FETCH).reset(seed=0)
    agent.act(obs)
    with pytest.raises(InvalidInput, match="prohibition"):
        agent.act(obs | {"mission": "careful, never touch the blue ball"}, 6)
    agent.reset()
    with pytest.raises(InvalidInput, match="cannot understand"):
        agent.act(obs | {"mission": "good, keep going"})
