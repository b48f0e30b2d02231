"""Crafter with random recipes, amounts and tile numbers, in both the simulator and the world file.

python tests/crafter_variants.py FIRST_SEED VARIANTS EPISODES_OF_EACH
"""

import sys
from contextlib import contextmanager
from copy import deepcopy
from random import Random
from unittest.mock import patch

from crafter import constants

from fogplan import Agent, World
from fogplan_lab.episode import run_episode
from fogplan_lab.evaluation.achievements import achievement_figures
from fogplan_lab.scenario import Scenario

# What each tier of tools is made of, and the one more ingredient that it may get.
TIERS = {
    "wood": (["wood"], []),
    "stone": (["wood", "stone"], ["coal"]),
    "iron": (["wood", "iron"], ["stone", "coal"]),
}
PAYS = {"reward": 1, "once": True}


def draw_tables(dice):
    """Crafter's own tables, with other materials, amounts, stations, tools and yields."""
    place, make, collect = map(deepcopy, (constants.place, constants.make, constants.collect))
    place["table"]["uses"] = {"wood": dice.randint(1, 4)}
    place["furnace"]["uses"] = {"stone": dice.randint(1, 6)} | dice.choice([{}, {"wood": 1}, {"coal": 1}])
    for name, recipe in make.items():
        tier = name.partition("_")[0]
        usual, extra = TIERS[tier]
        materials = [*usual, *dice.sample(extra, dice.randint(0, min(len(extra), 1)))]
        recipe["uses"] = {each: dice.randint(1, 3 if each in ("wood", "stone") else 2) for each in materials}
        stations = [["table"], ["furnace"], ["table", "furnace"]]
        recipe["nearby"] = stations[0] if tier == "wood" else dice.choice(stations)
    collect["tree"]["receive"] = {"wood": dice.randint(1, 2)}
    collect["diamond"]["require"] = {dice.choice(["iron_pickaxe", "iron_sword"]): 1}
    materials = dice.sample(constants.materials, len(constants.materials))
    return {"place": place, "make": make, "collect": collect, "materials": materials}


def describe(place, make, collect, materials):
    """The preset `crafter`, with the rules and the numbers that those tables change."""

    def spending(uses, **gains):
        return {"count": uses, "adds": {name: -amount for name, amount in uses.items()} | gains} | PAYS

    rules = [
        {"name": f"make a {name}", "on": f"place {name}", "tile": tile, "becomes": name}
        | spending(place[name]["uses"])
        for name in ("table", "furnace")
        for tile in place[name]["where"]
    ]
    rules += [
        {"name": f"make a{'n' * name.startswith('iron')} {name}", "on": f"make {name}"}
        | {"nearby": recipe["nearby"]}
        | spending(recipe["uses"], **{name: 1})
        for name, recipe in make.items()
    ]
    for name, tile in (("chop the tree", "tree"), ("mine the diamond", "diamond")):
        row = collect[tile]
        needs = {"count": row["require"]} if row["require"] else {}
        rules.append(
            {"name": name, "on": "do", "tile": tile, "becomes": row["leaves"], "adds": row["receive"]}
        )
        rules[-1] |= needs | PAYS
    return World("crafter", rules=rules, types={name: number for number, name in enumerate(materials, 1)})


@contextmanager
def variant(seed):
    """Changes the simulator while it is entered. Gives the matching world."""
    tables = draw_tables(Random(seed))
    with patch.multiple(constants, **tables):
        yield describe(**tables)


def outcomes(world, seeds, *env_args):
    env, agent = Scenario("Crafter-v1", ("pixels=false", *env_args)).make(), Agent(world=world)
    return [run_episode(env, agent, seed) for seed in seeds]


def varied_outcomes(first, variants, episodes, *env_args):
    played = []
    for start in range(first, first + variants * episodes, episodes):
        with variant(start) as world:
            played += outcomes(world, range(start, start + episodes), *env_args)
    return played


if __name__ == "__main__":
    print(achievement_figures(varied_outcomes(*map(int, sys.argv[1:]))))
