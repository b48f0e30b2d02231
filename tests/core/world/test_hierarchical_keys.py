"""What a world file may say of recipes, combat and growth, and how one extends a preset file."""

import re

import pytest

from fogplan import InvalidInput, World
from fogplan_core.world.presets import PRESET_FILES
from manual import ROOT

CRAFTAX = 'base = "craftax"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('tiles = { ball = { among = "wall" } }', 'needs objective = "return"'),
        ("tiles = { ball = { health = 2 } }", "needs 'moves'"),
        ('tiles = { ball = { moves = "chase", damage = 1 } }', "needs a counter to lower"),
        ('tiles = { ball = { moves = "straight" } }', "needs 'damage'"),
        ('tiles = { ball = { grows = "box" } }', "needs 'after'"),
        (CRAFTAX + 'tiles = { cow = { shoots = "arrow", range = 2 } }', "needs 'moves'"),
        (CRAFTAX + 'tiles = { cow = { moves = "flee", shoots = "tree", range = 2 } }', "straight"),
        (CRAFTAX + 'tiles.cow = { moves = "flee", damage = 1, peak = [9, 3], period = 20 }', "two rising"),
        (CRAFTAX + 'rules = [{ on = "bump", tile = "tree", becomes = "grass" }]', "has only 'enter'"),
        (CRAFTAX + 'rules = [{ on = "do", tile = "tree", pushes = true }]', "cannot have this key"),
        (
            CRAFTAX + 'rules = [{ on = "do", repeats_until = { food = 9 }, adds = { wood = 1 } }]',
            "names one counter",
        ),
        (CRAFTAX + 'rules = [{ on = "do", nearby = "tabel", adds = { wood = 1 } }]', "tabel"),
        ('base = "craftx"', "did you mean"),
    ],
)
def test_a_key_that_would_be_ignored_is_refused(text, message):
    with pytest.raises(InvalidInput, match=message):
        World.parse(text)


@pytest.mark.parametrize("name", PRESET_FILES)
def test_a_preset_is_a_world_file_that_survives_printing(name):
    world = World.named(f" {name.title()} ")
    assert world == World.load(PRESET_FILES[name]) == World.parse(str(world))


def test_a_named_rule_replaces_all_of_the_presets_by_that_name():
    rule = '{ name = "Make a Table", on = "place table", tile = "sand", becomes = "table" }'
    rules = World.parse(f"{CRAFTAX}rules = [{rule}]").declared.rules
    assert [each.tile for each in rules if each.name == "make a table"] == ["sand"]
    assert len(rules) == len(World.named("craftax").declared.rules) - 2


def test_the_planner_has_no_word_of_the_games():
    words = re.compile(r"zombie|skeleton|\bcow|diamond|sapling|furnace|craftax|crafter", re.IGNORECASE)
    sources = [path for top in ("core", "services", "serving") for path in (ROOT / top).rglob("*.py")]
    assert [path.name for path in sources if words.search(path.read_text())] == []
