"""When a world's goal stands in for a mission, and which missions can never be met."""

import pytest

from fogplan import Abstention, Agent, InvalidInput, VectorAgent, World
from fogplan_lab.worlds import from_picture
from fogplan_planner.mission import compile_mission
from playing import Episode, make

GOAL = "get to the goal"
STAND_INS = {
    "goal": {"world": World(goal=GOAL)},
    "winning rule": {"world": World(rules=[{"on": "enter", "tile": "goal", "ends": "won"}])},
    "experiments": {"experiment": True},
}
SITE = World(
    types={
        "mat": 11,
        "lever": 12,
        "gate": 13,
        "coin": 14,
        "crate": 15,
        "statue": 16,
        "chest": 17,
        "moss": 18,
    },
    tiles={
        "mat": {"walkable": True},
        "coin": {"walkable": True},
        "moss": {"walkable": True},
        "statue": {"portable": False, "walkable": False},
    },
    rules=[
        {"on": "toggle", "tile": "red mat", "becomes": "grey mat"},
        {"on": "toggle", "tile": "lever", "every": "closed door", "turns_into": "open door"},
        {"on": "toggle", "tile": "state1 gate", "becomes": "empty"},
        {"on": "enter", "tile": "coin", "becomes": "empty"},
        {"on": "bump", "tile": "crate", "pushes": True},
    ],
    goal="toggle all the red mats",
)


def first_step(mission, /, **options):
    """The agent, after an observation that has this mission."""
    agent = Agent(**options)
    agent.act(make("MiniGrid-Empty-5x5-v0").reset(seed=0)[0] | {"mission": mission})
    return agent


@pytest.mark.parametrize("stand_in", STAND_INS)
@pytest.mark.parametrize(("mission", "word"), [("pick up the kye", "kye"), ("level one", "level")])
def test_nothing_stands_in_for_the_callers_own_mission(stand_in, mission, word):
    observation, options = make("MiniGrid-Empty-5x5-v0").reset(seed=0)[0], STAND_INS[stand_in]
    later = Agent(**options)
    later.reset(mission=mission)
    for act in (
        Agent(mission=mission, **options).act,
        later.act,
        lambda each: VectorAgent(2, mission=mission, **options).act([each, each]),
    ):
        with pytest.raises(InvalidInput, match=f"mission: cannot understand the word '{word}'"):
            act(observation)


def test_a_blank_mission_asks_for_the_worlds_goal():
    agent = first_step("find the flag and avoid the red floor", world=World(goal=GOAL), mission="")
    assert agent.belief.goal == compile_mission(GOAL)


@pytest.mark.parametrize("stand_in", STAND_INS)
@pytest.mark.parametrize(
    ("mission", "word"),
    [
        ("get to the goal without steping on the red floor", "steping"),
        ("get to the goal wihtout stepping on the red floor", "wihtout"),
        ("get to the gaol, and aviod the blue flor", "gaol"),
        ("get to the goal without treading on the red floor", "treading"),
        ("get to the goal without stepping on the crimson floor", "crimson"),
        ("find the treasure but don't open any door", "treasure"),
        ("win the level, never touching lava or the red flor", "win"),
    ],
)
def test_nothing_stands_in_for_a_mission_with_a_prohibition(stand_in, mission, word):
    with pytest.raises(InvalidInput, match=rf"observation\.mission: .*'{word}'.* prohibition"):
        first_step(mission, **STAND_INS[stand_in])


@pytest.mark.parametrize(
    "mission",
    [
        "level one",
        "",
        "get to the flag",
        "get to the gaol",
        "avoid the lava and get to the flag",
        "avoid the spikes and get to the goal",
        "get to the goal without touching the walls",
        "pull the lever to open the door",
        "never give up until you reach the goal",
        "don't dawdle, the flag is behind the door",
    ],
)
def test_the_worlds_goal_stands_in_where_no_known_thing_is_forbidden(mission):
    assert first_step(mission, world=World(goal=GOAL)).belief.goal == compile_mission(GOAL)


@pytest.mark.parametrize(
    "world",
    [
        World(goal="get to the goal without stepping on the red floor"),
        World(goal=GOAL, tiles={"red floor": {"deadly": True}}),
    ],
)
def test_it_stands_in_where_the_world_keeps_the_prohibition(world):
    agent = first_step("find the flag and avoid the red floor", world=world)
    assert agent.belief.goal == compile_mission(world.declared.goal)
    with pytest.raises(InvalidInput, match="'flag'"):
        first_step("find the flag and avoid the blue floor", world=world)


@pytest.mark.parametrize(
    "mission",
    [
        "open all the mats",
        "open the moss",
        "open the lava",
        "open the lever",
        "close the mat",
        "close the gate",
        "pick up all the mats",
        "pick up the lava",
        "pick up the statue",
        "put down the coin",
        "put the mat next to the key",
        "step on the statue",
        "go through the lever",
    ],
)
def test_a_verb_that_the_world_rules_out_is_refused_and_the_worlds_goal_stands_in(mission):
    with pytest.raises(InvalidInput, match=r"in this world the \w+ cannot be "):
        compile_mission(mission, SITE)
    assert first_step(mission, world=SITE).belief.goal == compile_mission(SITE.declared.goal, SITE)


@pytest.mark.parametrize(
    "mission",
    [
        "open all the gates",
        "collect all the coins",
        "push the crate next to the key",
        "go through the mat",
        "toggle the statue",
        "go to the statue",
        # Rules for these may yet be learned.
        "open the chest",
        "pick up the lever",
        "collect all the moss tiles",
    ],
)
def test_a_verb_that_a_rule_allows_or_may_allow_is_accepted(mission):
    assert len(compile_mission(mission, SITE).clauses) == 1


@pytest.mark.parametrize(
    ("mission", "hinted"),
    [
        ("go to the red ball, then pick up a key", True),
        ("pick up the red ball", False),
        ("grab the red ball and drop it", False),
        ("toggle the key", False),
    ],
)
def test_done_actions_are_named_only_for_a_babyai_mission_that_needs_them(mission, hinted):
    env = from_picture("###### #>.b.# #.k..# ######", legend={"b": "red ball", "k": "blue key"})
    last = Episode(env, Agent(mission=mission)).last
    assert last.abstention == Abstention.GOAL_MET
    assert ("BABYAI_DONE_ACTIONS" in last.reason) == hinted
