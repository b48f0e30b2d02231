from dataclasses import replace

import gymnasium as gym
import minigrid  # noqa: F401
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from minigrid.envs.babyai.core import verifier

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import ALL, Clause, Colour, Description, DoorState, Goal, Noun, Side, Verb
from fogplan_core.world.model import World
from fogplan_core.world.wording import plural
from fogplan_planner.mission import compile_mission

RED_BALL = Description(Noun.BALL, Colour.RED)
RED_DOOR, BLUE_DOOR = Description(Noun.DOOR, Colour.RED), Description(Noun.DOOR, Colour.BLUE)
LOCK = Description(Noun.DOOR, state=DoorState.LOCKED)
REACH = Clause(Verb.REACH, Description(Noun.GOAL))
REACH_GREEN = Clause(Verb.REACH, Description(Noun.GOAL, Colour.GREEN))


def described(desc):
    return Description(
        Noun[(desc.type or "object").upper()],
        Colour[desc.color.upper()] if desc.color else None,
        Side[desc.loc.upper()] if desc.loc else None,
    )


def stages_of(instr):
    match instr:
        case verifier.BeforeInstr():
            return stages_of(instr.instr_a) + stages_of(instr.instr_b)
        case verifier.AfterInstr():
            return stages_of(instr.instr_b) + stages_of(instr.instr_a)
        case verifier.AndInstr():
            return (stages_of(instr.instr_a)[0] + stages_of(instr.instr_b)[0],)
        case verifier.PutNextInstr():
            return ((Clause(Verb.PLACE, described(instr.desc_move), described(instr.desc_fixed)),),)
    verbs = {verifier.GoToInstr: Verb.FACE, verifier.OpenInstr: Verb.OPEN, verifier.PickupInstr: Verb.HOLD}
    return ((Clause(verbs[type(instr)], described(instr.desc)),),)


def test_babyai_missions_compile_to_the_levels_own_instructions():
    levels = [name for name in gym.registry if name.startswith("BabyAI-")]
    assert len(levels) >= 99
    for level in levels:
        env = gym.make(level).unwrapped
        for seed in range(300 if level == "BabyAI-MiniBossLevel-v0" else 3):
            mission = env.reset(seed=seed)[0]["mission"]
            expected = Goal(stages_of(env.instrs))
            if isinstance(env.instrs, verifier.GoToInstr):
                expected = Goal.of(Clause(Verb.FACE, described(env.instrs.desc), say_done=True))
            assert compile_mission(mission) == expected, mission


def test_every_minigrid_mission_compiles_with_all_its_clauses():
    for name in (name for name in gym.registry if name.startswith("MiniGrid-")):
        env = gym.make(name).unwrapped
        for seed in range(4):
            mission = env.mission if "WFC" in name else env.reset(seed=seed)[0]["mission"]
            clauses = compile_mission(mission).clauses
            counts = {"Playground": 0, "RedBlueDoors": 2, "DoorKey": 2, "LockedRoom": 3}
            assert len(clauses) == counts.get(name.split("-")[1], 1), mission
            assert ("goal" in mission) == any(clause.verb == Verb.REACH for clause in clauses)


@pytest.mark.parametrize(
    ("goal", "texts"),
    [
        (Goal(), ["", " \n"]),
        (
            Goal.of(REACH),
            [
                "Go to the goal!",
                "traverse the maze to get to the goal",
                "step on the goal tile, avoiding lava",
                "get to the goal without touching the lava",
                "find the exit",
                "walk to the exit",
                "get to the goal position",
                "cross the room and reach the goal",
            ],
        ),
        (
            Goal.of(Clause(Verb.OPEN, LOCK, tool=Description(Noun.KEY))).then(REACH),
            [
                "use the key to open the door and then get to the goal",
                "Unlock the door with the key, then reach the goal.",
            ],
        ),
        (Goal.of(Clause(Verb.OPEN, LOCK)), ["unlock the door", "open the locked door"]),
        (Goal.of(REACH_GREEN), ["avoid the lava and get to the green goal square"]),
        (
            Goal.of(Clause(Verb.REACH, Description(Noun.TILE, Colour.GREEN))),
            ["walk to the green square", "step on a green tile"],
        ),
        (
            Goal.of(Clause(Verb.HOLD, RED_BALL)),
            [
                "  Pick  UP the Red ball. ",
                "grab a red ball, please",
                "pick the red ball up",
                "pickup red ball",
                '"pick-up the red\tball"',
                "you must fetch a red ball",
                "go and get the red ball",
                "I want you to fetch me a red ball",
                "pick up one of the red balls",
            ],
        ),
        (
            Goal.of(Clause(Verb.FACE, Description(Noun.BOX, Colour.GREY, Side.LEFT), say_done=True)),
            ["go to the gray box on your left", "Find a grey box that is to the left"],
        ),
        (
            Goal.of(Clause(Verb.PLACE, RED_BALL, BLUE_DOOR)),
            ["place the red ball beside the blue door", "move the red ball next to a blue door"],
        ),
        (
            Goal.of(Clause(Verb.PLACE, RED_BALL, BLUE_DOOR, diagonal=True)),
            ["put the red ball near the blue door"],
        ),
        (
            Goal.of(Clause(Verb.OPEN, RED_DOOR, stays_open=True)).then(Clause(Verb.OPEN, BLUE_DOOR)),
            ["open the red door then the blue door", "Open the red door, and then the blue door."],
        ),
        (
            Goal.of(Clause(Verb.HOLD, RED_BALL)).then(Clause(Verb.OPEN, RED_DOOR)),
            [
                "First, grab the red ball. Then open the red door.",
                "take the red ball first, then open the red door",
                "open the red door, after you have picked up the red ball",
                "after picking up the red ball, open the red door",
                "pick up the red ball before opening the red door",
                "before you open the red door, get the red ball",
                "get the red ball; open the red door",
            ],
        ),
        (
            Goal.of(Clause(Verb.FACE, RED_BALL)).then(Clause(Verb.HOLD, replace(RED_BALL, same=True))),
            ["find the red ball and pick it up"],
        ),
        (Goal.of(Clause(Verb.HOLD, RED_BALL)).then(REACH), ["reach the goal and get the red ball"]),
        (
            Goal.of(Clause(Verb.OPEN, Description(Noun.DOOR), count=ALL)),
            ["open both doors", "open all the doors", "open every door", "open the doors"],
        ),
        (
            Goal.of(REACH).without(Clause(Verb.REACH, Description(Noun.FLOOR, Colour.BLUE))),
            [
                "get to the goal without stepping on the blue floor",
                "never step on any blue floor tiles, and get to the goal",
                "avoid the blue floor to get to the goal",
                "Get to the goal. You must not walk on the blue floor.",
            ],
        ),
        (
            Goal.of(REACH).without(Clause(Verb.OPEN, RED_DOOR), Clause(Verb.OPEN, BLUE_DOOR)),
            [
                "get to the goal but don't open the red door or the blue door",
                "don't open the red door or open the blue door; get to the goal",
                "don't open the red door and the blue door, get to the goal",
            ],
        ),
        (Goal.of(Clause(Verb.MATCH)), ["go to the matching object at the end of the hallway"]),
    ],
)
def test_paraphrases_mean_the_same(goal, texts):
    assert {text: compile_mission(text) for text in texts} == dict.fromkeys(texts, goal)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("pick up the orange ball", "'orange'"),
        ("don't open the door", "nothing to do"),
        ("don't go to the ball, open the door", "cannot rule out to face"),
        ("don't pick up a ball that is not red, open the door", "cannot rule out to hold"),
        ("don't open the door before you get the key", "'before you'"),
        ("pick up some balls", "how many 'balls'"),
        ("pick up the nearest balls", "'nearest'"),
        ("put the ball next to all the boxes", "'all the'"),
        ("pick up two balls or a key", "'or'"),
        ("pick up all the balls, then drop it", "'it'"),
        ("pick up the key or the ball, then drop it", "'it'"),
        ("put the ball next to the box next to the key", "'next to'"),
        ("push the box to the goal", "'to'"),
        ("get to the goal and stay dry", "'dry'"),
        ("level one", "'level'"),
        ("go to the key on your lfet", "'lfet'"),
        ("open the red blue door", "'blue'"),
        ("pick up the ball and", "after 'and'"),
        ("put the ball", "after 'ball'"),
        ("open the ball", "cannot open a ball"),
        ("the red ball", "no verb"),
        ("open it", "'it'"),
        ("get the key from the room", "'room'"),
        ("close the red ball", "cannot close a ball"),
        ("look the red door", "'look'"),
        ("go to the ball behind the door", "'behind'"),
        ("pick the ball down", "'down'"),
        ("pick up the locked box", "only a door"),
        ("open the door with the ball", "a ball opens no door"),
        ("explore the maze and pick up the ball", "'explore the maze'"),
        ("go to the ball after you pick it up", "'it'"),
        ("avoid the lava", "nothing to do"),
        ("...", "nothing to do"),
        ("open the door, get the key first", "'first'"),
        (" and ".join(["open a door"] * 9), "limit is 8"),
        pytest.param("go " * 10**6, "limit is 512", id="long"),
    ],
)
def test_a_refusal_names_its_cause(text, named):
    with pytest.raises(InvalidInput, match=named) as mission_error:
        compile_mission(text)
    assert mission_error.value.field == "observation.mission"


OWN = World(types={"square": 11, "orange": 12, "gold coin": 13}, colours={"orange": 6, "sky blue": 7})


@pytest.mark.parametrize(
    ("words", "thing"),
    [
        ("red square", Description("square", Colour.RED)),
        ("orange", Description("orange")),
        ("orange orange", Description("orange", "orange")),
        ("orange key", Description(Noun.KEY, "orange")),
        ("sky blue gold coin", Description("gold coin", "sky blue")),
        ("type13", Description("gold coin")),
        ("colour9 type40", Description("type40", "colour9")),
        ("blue floor", Description(Noun.FLOOR, Colour.BLUE)),
        ("box", Description(Noun.BOX)),
    ],
)
def test_a_worlds_own_names_win_and_have_plurals(words, thing):
    assert compile_mission(f"toggle the {words}", OWN) == Goal.of(Clause(Verb.TOGGLE, thing))
    every = Goal.of(Clause(Verb.REACH, thing, count=ALL))
    assert compile_mission(f"step on all the {plural(words)}", OWN) == every


def test_the_world_says_what_going_to_a_thing_and_avoiding_lava_mean():
    world = World(
        types={"pad": 11, "statue": 12},
        tiles={"pad": {"ends": True}, "lava": {"deadly": False, "walkable": True}},
    )
    goal = compile_mission("avoid the lava and go to the pad and the statue", world)
    assert goal.stages == (
        (Clause(Verb.FACE, Description("statue")),),
        (Clause(Verb.REACH, Description("pad")),),
    )
    assert Clause(Verb.REACH, Description("lava")) in goal.never
    assert compile_mission("get to the goal", World("xland")) == Goal.of(REACH)


WORDS = (
    "go to|open|pick up|up|put|next to|the|red|the ball|door|the goal|it|and|then|,|after you|use|to|"
    "avoid lava|é|or|don't|not|all|keys|avoid|"
    "go to the matching object|cross the room|once you have|open the door|drop it"
)


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split("|")), min_size=1, max_size=9).map(" ".join))
def test_any_text_gives_a_goal_or_a_typed_refusal(text):
    try:
        assert compile_mission(text).stages
    except InvalidInput as mission_error:
        assert mission_error.field == "observation.mission"
