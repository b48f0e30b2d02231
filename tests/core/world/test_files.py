"""World files, as people write them."""

import pickle
from functools import partial
from pathlib import Path

import pytest

from fogplan import Agent, InvalidInput, World
from fogplan_core.limits import MAX_RULES, MAX_WORLD_BYTES
from fogplan_lab.dynamics import FEATURES
from fogplan_lab.mechanics import MECHANICS, course
from playing import Episode

FILES = sorted((Path(__file__).parents[3] / "examples" / "worlds").glob("*.toml"))
GALLERY = [path for path in FILES if path.stem not in FEATURES]  # test_levels.py plays the dynamic ones
LEVER = next(path for path in GALLERY if path.stem == "lever").read_text()


@pytest.mark.parametrize("path", GALLERY, ids=lambda path: path.stem)
def test_each_file_of_the_gallery_wins_its_world(path):
    env, agent = course(path.stem), Agent(world=path)
    for seed in range(10):
        episode = Episode(env, agent, seed)
        assert episode.won and not agent.belief.ledger.rules


@pytest.mark.parametrize("name", MECHANICS)
def test_a_world_survives_saving_and_pickling(name, tmp_path):
    world = course(name).truth
    world.save(tmp_path / "world.toml")
    assert World.load(tmp_path / "world.toml") == pickle.loads(pickle.dumps(world)) == world != World()


@pytest.mark.parametrize(
    "retyped",
    [
        LEVER.upper().encode(),
        LEVER.replace("\n", "\r\n").encode("utf-8-sig"),
        LEVER.replace("\n", "\r").encode(),
        LEVER.replace("same closed door", " Closed  same_door ").replace("turns_into", "turns-into").encode(),
        LEVER.replace("closed", "shut").replace("\n", "\n\n").encode(),
        LEVER.replace(" = ", "\N{NO-BREAK SPACE}= ")
        .replace("A button", "A\N{LINE SEPARATOR}button")
        .encode(),
        LEVER.replace("[[rules]]", "[[rule]]").encode(),
    ],
)
def test_spelling_and_line_ends_make_no_difference(retyped, tmp_path):
    (tmp_path / "world.toml").write_bytes(retyped)
    assert World.load(tmp_path / "world.toml") == World.parse(LEVER)


@pytest.mark.parametrize(
    ("old", "new", "place", "words"),
    [
        ('tile = "lever"', 'tile = "levr"', "world.rules[1].tile", "did you mean 'lever'"),
        ('"toggle"\ntile = "closed', '"togle"\ntile = "closed', "world.rules[2].on", "did you mean 'toggle'"),
        ("turns_into", "turn_into", "world.rules[1].turn_into", "did you mean 'turns_into'"),
        ("types", "typs", "world.typs", "did you mean 'types'"),
        ("= 21", "= 300", "world.types.lever", "255"),
        ('turns_into = "open door"', "", "world.rules[1].every", "needs 'turns_into'"),
        (
            'turns_into = "open door"',
            'turns_into = "open door"\nbeside_becomes = "key"',
            "world.rules[1].beside_becomes",
            "needs 'beside'",
        ),
        ('"lever"', '"red blue lever"', "world.rules[1].tile", "both 'red' and 'blue'"),
        ("[[rules]]", "[[rules]", "world", "line 4"),
        ("types =", "risks = { fatal-lft = false }\ntypes =", "world.risks.fatal-lft", "'fatal-lift'"),
        ("types = { lever = 21 }", "", "world.rules[1].tile", "goes in 'types'"),
        ('"open door"', "open door", "world", "'turns_into = open door'"),
        ('"open door"', '"open door"\ngoal = "pull the lever"', "world.rules[1].goal", "above the first"),
        ('"toggle"\ntile = "closed', '"pickup"\ntile = "closed', "world.rules[2].on", "did you mean 'lift'"),
        ("types =", 'actions = ["up"]\ntypes =', "world.actions", "did you mean 'north'"),
        ("types =", 'actions = "left, right"\ntypes =', "world.actions", "square brackets"),
        ("types =", "tiles = { key = { solid = true } }\ntypes =", 'world.tiles."key".solid', "walkable"),
        ("types =", "tiles = { key = {}, 'a key' = {} }\ntypes =", 'world.tiles."a key"', "already"),
        ("= 21", "= true", "world.types.lever", "its number"),
        ("= 21", "= 21, a = 22", "world.types.a", "not free"),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, place, words):
    with pytest.raises(InvalidInput) as refusal:
        World.parse(LEVER.replace(old, new))
    assert refusal.value.field == place and words in refusal.value.problem


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#" * (MAX_WORLD_BYTES + 1), "limit"),
        ('[[rules]]\non = "toggle"\n' * (MAX_RULES + 1), str(MAX_RULES)),
        ("goal = " + "[" * 5000 + "]" * 5000, "nested"),
    ],
    ids=["size", "rules", "nesting"],
)
def test_a_file_past_a_limit_is_refused(text, words):
    with pytest.raises(InvalidInput, match=words):
        World.parse(text)


def test_a_number_that_is_given_a_name_still_stands_for_it():
    numbered = World(
        goal="toggle the type21",
        tiles={"colour7 type21": {"opaque": False}},
        rules=[{"on": "toggle", "tile": "type21", "becomes": "colour7"}],
        risks={"mine": {"withholds": "toggle", "tiles": ["type21"]}},
    )
    names = "types = { lever = 21 }\ncolours = { teal = 7 }\n"
    by_name = str(numbered).replace("type21", "lever").replace("colour7", "teal")
    assert World.parse(names + str(numbered)) == World.parse(names + by_name)


def test_rules_that_ground_to_too_many_are_refused():
    world = World(rules=[{"on": "toggle", "holding": "object", "beside": "anything"}])
    with pytest.raises(InvalidInput, match="rules for single tiles"):
        Agent(world=world).act(course().reset(seed=0)[0])


def test_a_name_that_is_no_preset_and_no_file_gets_a_hint():
    with pytest.raises(InvalidInput, match="did you mean 'xland'"):
        Agent(world="xlnd")


@pytest.mark.parametrize("make_agent", [Agent, partial(Agent.connect, "127.0.0.1:1")])
def test_a_goal_that_is_not_understood_is_refused_when_the_agent_is_made(make_agent):
    with pytest.raises(InvalidInput, match=r"world\.goal: .*'flag'"):
        make_agent(world=World(goal="get to the flag"))
    make_agent(world=World(goal="get to the flag", types={"flag": 11})).close()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ('adds = "-2"', {"adds": -2}),
        ('adds = " -2 "', {"adds": -2}),
        ('adds = "\N{MINUS SIGN}2"', {"adds": -2}),
        ('adds = "\N{EN DASH}2"', {"adds": -2}),
        ('adds = "-2.0"', {"adds": -2}),
        ('adds = "+2"', {"adds": 2}),
        ('offset = ["-3", "0"]', {"offset": (-3, 0)}),
        ('at = ["1", "-4"]', {"at": (1, -4)}),
        ('every = "key"\nturns_into = "ball"\nlinked = ["-1", "-1"]', {"linked": (-1, -1)}),
        ('only = "False"', {"only": False}),
        ('only = "yes"', {"only": True}),
    ],
)
def test_a_quoted_value_means_what_it_says(typed, meant):
    world = World.parse(f'[[rules]]\non = "toggle"\n{typed}')
    (rule,) = world.declared.rules
    assert {key: getattr(rule, key) for key in meant} == meant and World.parse(str(world)) == world


@pytest.mark.parametrize(
    ("given", "place"),
    [
        ({"rules": [{"on": "toggle", "adds": "2-"}]}, "world.rules[1].adds"),
        ({"rules": [{"on": "toggle", "adds": True}]}, "world.rules[1].adds"),
        ({"rules": [{"on": "toggle", "count": "-1"}]}, "world.rules[1].count"),
        ({"rules": [{"on": "toggle", "only": "-1"}]}, "world.rules[1].only"),
        ({"rules": [{"on": "step", "stride": "-2"}]}, "world.rules[1].stride"),
        ({"rules": [{"on": "toggle", "offset": [True, 0]}]}, "world.rules[1].offset"),
        ({"rules": [{"on": "toggle", "offset": {3, 0}}]}, "world.rules[1].offset"),
        ({"tiles": {"floor": {"cost": "-5"}}}, 'world.tiles."floor".cost'),
        ({"tiles": {"floor": {"cost": True}}}, 'world.tiles."floor".cost'),
        ({"tiles": {"floor": {"tile": "red floor", "deadly": True}}}, 'world.tiles."floor".tile'),
        ({"rules": [{"on": "toggle", "tile": " "}]}, "world.rules[1].tile"),
        ({"types": {"lever": "-21"}}, "world.types.lever"),
        ({"actions": {"left", "right", "forward"}}, "world.actions"),
    ],
)
def test_a_value_that_could_be_misread_is_refused(given, place):
    with pytest.raises(InvalidInput) as refusal:
        World(**given)
    assert refusal.value.field == place


@pytest.mark.parametrize("off", ["false", '"false"', '"no"', "0"])
def test_a_risk_is_turned_off_as_any_boolean_is_written(off):
    assert World.parse(f"risks = {{ lost-box = {off} }}").declared.without_risks == ("lost-box",)


def test_a_file_that_a_failed_write_left_empty_is_refused(tmp_path):
    (tmp_path / "world.toml").touch()
    with pytest.raises(InvalidInput, match="is empty"):
        World.load(tmp_path / "world.toml")
