"""Random rule sets and layouts, and episodes in them under their true description."""

import random
from typing import NamedTuple

from fogplan import Agent, World
from simulator import HEADINGS, Simulator, State

SOLID, GROUND, PORTABLE = ("rock", "lever", "crate"), ("ice", "moss", "coin", "pad"), ("gem", "axe")
MISSIONS = {
    "get to the goal": lambda state: state.grid[state.cell] == "goal",
    "pick up the gem": lambda state: state.hand == "gem",
    "collect all the coins": lambda state: "coin" not in state.grid.values(),
}
MOST_STEPS = 1500


# Each trigger with the tiles that it can happen on, and each effect with its possible keys.
TRIGGERS = {
    **dict.fromkeys(("enter", "leave", "step", "turn"), ("ice", "moss")),
    **dict.fromkeys(("bump", "toggle", "drop", "near"), SOLID),
    **dict.fromkeys(("lift", "meet"), ("axe",)),
}
EFFECTS = {
    "becomes": [{"becomes": tile} for tile in ("empty", "lava", "rock", "key")],
    "beside_becomes": [{"beside": tile, "beside_becomes": "empty"} for tile in ("lava", "rock")],
    "hand": [{"hand": tile} for tile in ("key", "gem", "nothing")],
    "every": [{"every": "locked door", "turns_into": "open door"}, {"every": "rock", "turns_into": "empty"}],
    "pushes": [{"pushes": True}],
    "stride": [{"stride": 2}],
    "slides": [{"slides": True}],
    "carries": [{"carries": heading} for heading in HEADINGS],
    "lands_on": [{"lands_on": "pad"}],
    "offset": [{"offset": offset} for offset in ([2, 0], [-1, 1])],
    "mirrors": [{"mirrors": True}],
    "adds": [{"adds": 1}],
    "cost": [{"cost": 3}],
    "ends": [{"ends": "won"}, {"ends": "lost"}],
}


def paired_rule(dice, trigger, effect):
    rule = {"on": trigger, "tile": dice.choice(TRIGGERS[trigger]), **dice.choice(EFFECTS[effect])}
    return {"beside": dice.choice(SOLID)} | rule if trigger == "meet" else rule


def random_rule(dice):
    """One of the mechanics that people commonly build."""
    pick, tool = dice.choice, dice.choice([*PORTABLE, "key"])
    solid, ground = pick(SOLID), pick(["ice", "moss"])
    return pick(
        [
            {"on": pick(["toggle", "bump"]), "tile": solid, "becomes": pick(["empty", *SOLID, "axe", "key"])},
            {"on": "toggle", "tile": solid, "holding": tool, "becomes": "empty"},
            {"on": "toggle", "tile": solid, "holding": tool, "becomes": "empty", "hand": "nothing"},
            {"on": "toggle", "tile": "lever", "every": "locked door", "turns_into": "open door"},
            {"on": "enter", "tile": ground, "every": solid, "turns_into": "empty"},
            {"on": "bump", "tile": pick([solid, "axe"]), "pushes": True},
            {"on": "bump", "tile": "crate", "pushes": True},
            {"on": "bump", "tile": "crate", "beside": "lava", "pushes": True, "beside_becomes": "empty"},
            {"on": "enter", "tile": "ice", "slides": True},
            {"on": "enter", "tile": ground, "carries": pick(HEADINGS)},
            {"on": "enter", "tile": "pad", "lands_on": "pad"},
            {"on": "enter", "tile": ground, "becomes": pick(["empty", "lava", "rock"])},
            {"on": "enter", "tile": solid, "side": pick(HEADINGS)},
            {"on": "enter", "tile": pick([solid, "lava"]), "holding": tool},
            {"on": "toggle", "tile": solid, "count": 1, "becomes": "empty"},
            {"on": "meet", "tile": "axe", "beside": solid, "becomes": "empty", "beside_becomes": "key"},
            {"on": "near", "tile": solid, "becomes": pick(["empty", "key"])},
            {"on": "lift", "tile": "axe", "hand": "key"},
            {"on": "toggle", "tile": solid, "beside": "empty", "becomes": "empty"},
            {"on": "step", "stride": pick([2, 3])},
            {"on": "turn", "tile": ground, "mirrors": True},
        ]
    )


class Scenario(NamedTuple):
    keys: dict  # of the world file
    mission: str
    start: State
    view: int | None  # its side, or None for a full view

    @property
    def simulator(self):
        return Simulator(self.keys, MISSIONS.get(self.mission, lambda state: False))


def random_scenario(seed, pair=None):
    """With a `pair` of a trigger and an effect, the first rule is one of those."""
    dice = random.Random(seed)
    rules = [random_rule(dice) for _ in range(dice.randint(1, 4))]
    if pair:
        rules = [paired_rule(dice, *pair), *rules[:1]]
    tiles = {name: {"walkable": False, "opaque": dice.random() < 0.6} for name in SOLID}
    tiles |= {name: {"walkable": True, "opaque": name == "moss" and dice.random() < 0.5} for name in GROUND}
    keys = {
        "types": {name: number for number, name in enumerate((*SOLID, *GROUND, *PORTABLE), 11)},
        "tiles": tiles | {name: {"portable": True} for name in PORTABLE},
        "rules": [*rules, {"on": "enter", "tile": "coin", "becomes": "empty", "adds": 1}],
        "actions": dice.choice([None] * 5 + [[*HEADINGS, "pickup", "drop", "toggle"]]),
    }
    mission = dice.choice([*MISSIONS, "get to the goal"])
    width, height = dice.choice([(5, 4), (7, 3), (9, 2), (6, 5), (14, 2)])
    inner = [(x, y) for x in range(1, width + 1) for y in range(1, height + 1)]
    grid = {(x, y): "wall" for x in range(width + 2) for y in range(height + 2)}
    grid |= dict.fromkeys(inner, "empty")

    named = {value for rule in rules for value in rule.values() if isinstance(value, str)}
    things = {"get": ["goal"], "pick": ["gem"], "collect": ["coin", "coin"]}[mission.split()[0]]
    things += ["pad", "pad"] * ("pad" in named) + ["coin"] * dice.randint(0, 1)
    things += [name for name in ("axe", "key", "gem", "locked door") if name in named and name not in things]
    scenery = [name for name in (*SOLID, "ice", "moss", "lava") if name in named] * 2
    things += dice.choices([*scenery, "wall", "wall", "lava", "closed door"], k=len(inner) * 2 // 5)
    start, *cells = dice.sample(inner, len(inner))
    grid |= zip(cells, things, strict=False)
    # A long strip of ground, so that some slides and belts end out of sight.
    strip, y = dice.choice(["ice", "moss", None]), dice.randint(1, height)
    for cell in cells if strip in named else ():
        if cell[1] == y and 1 < cell[0] < width and grid[cell] not in ("goal", "gem", "coin", "pad"):
            grid[cell] = strip
    return Scenario(keys, mission, State(grid, start, dice.randrange(4)), dice.choice([3, 5, 7, 7, None]))


class Played(NamedTuple):
    state: State  # the last
    decision: object  # the last
    learned: list  # each rule that the agent held at any step
    divergences: list
    had_seen: set  # the cells that were shown before the last action


def play(scenario, **options):
    """Until the episode ends or the agent abstains."""
    simulator, state = scenario.simulator, scenario.start
    agent, learned, divergences, seen = Agent(world=World(**scenario.keys), **options), [], [], set()
    for _ in range(MOST_STEPS):
        image, shown = simulator.observe(state, scenario.view)
        seen |= shown
        decision = agent.act({"image": image, "direction": state.heading, "mission": scenario.mission})
        if decision.divergences:
            divergences += decision.divergences
            learned += agent.belief.ledger.rules
        if decision.action is None or (state := simulator.step(state, decision.action)).ending:
            break
    return Played(state, decision, [*learned, *agent.belief.ledger.rules], divergences, seen)
