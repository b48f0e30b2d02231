"""Random small worlds that mix rewards, chance, timers, entities and counters.

A win pays 1 and a death -1. With a full view the agent can infer the whole state, so the optimum of the MDP
is within its reach. The one exception is the heading of a patrol that is blocked both ways.
"""

import random
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from math import prod
from typing import NamedTuple

from simulator import HEADINGS, Simulator, State
from simulator.tiles import CODES
from value_iteration import TooManyStates, solve

MISSION = "get to the goal"
MOST_STATES = 10_000
OUTCOMES = {"goal": {"reward": 1}, "lava": {"reward": -1}}
DEADLY = {"deadly": True, "reward": -1}
LOSES = {"ends": "lost", "reward": -1}


class Draft:
    """A world under construction. The agent starts in the west, and each barrier adds a room to the east."""

    def __init__(self, dice, features):
        self.dice, self.features, self.height = dice, features, dice.randint(3, 5)
        self.keys = {"types": {}, "tiles": dict(OUTCOMES), "rules": []}
        self.cells, self.width, self.actions, self.observed = {}, 0, [], []
        self.add_room(dice.randint(2, 4) if BARRIERS.keys() & features else dice.randint(4, 7))
        self.start = dice.choice([cell for cell in self.cells if cell[0] <= 2])

    def add_room(self, width):
        columns, self.width = range(self.width + 1, self.width + width + 1), self.width + width
        self.cells |= {(x, y): "empty" for x in columns for y in range(1, self.height + 1)}

    def add_barrier(self, tile):
        """Adds a wall with `tile` in it, and a room beyond."""
        self.width += 1
        self.cells |= {(self.width, y): "wall" for y in range(1, self.height + 1)}
        self.cells[self.width, self.dice.randint(1, self.height)] = tile
        self.add_room(self.dice.randint(1, 2))

    def place(self, tile, copies=1, from_x=1):
        free = [cell for cell, old in self.cells.items() if old == "empty" and cell != self.start]
        free = [cell for cell in free if cell[0] >= from_x]
        self.cells |= dict.fromkeys(self.dice.sample(free, min(copies, len(free))), tile)

    def tile(self, name, copies=0, **traits):
        self.keys["types"].setdefault(name, 11 + len(self.keys["types"]))
        self.keys["tiles"][name] = traits or {"opaque": False}
        self.place(name, copies)

    def rule(self, on, **keys):
        self.keys["rules"].append({"on": on, **keys})
        action = {"lift": "pickup", "toggle": "toggle", "dig": "dig"}.get(on)
        self.actions += [action] * (action is not None)

    def counter(self, name, is_observed, **keys):
        self.keys.setdefault("counters", {})[name] = keys
        self.observed += [name] * is_observed

    def control(self, name, **effects):
        """Places a tile that is toggled or entered. Action noise would hide whether a toggle has run."""
        on = "enter" if "noise" in self.features else self.pick("toggle", "enter")
        self.tile(name, 1, walkable=on == "enter", opaque=False)
        self.rule(on, tile=name, **effects)

    def pick(self, *options):
        return self.dice.choice(options)


def slips(draft):
    chance, ground = draft.pick(0.05, 0.1, 0.2, 1 / 3), draft.pick({}, {}, {"tile": "ice"})
    if ground:
        draft.tile("ice", 5, walkable=True)
    for way in draft.pick(("left", "right"), ("left", "right"), ("left",), ("right", "back")):
        draft.rule("step", **ground, chance=chance, veers=way)
    draft.place("lava")


def noise(draft):
    draft.keys["action_noise"] = draft.pick(0.05, 0.1, 0.3)
    if draft.dice.random() < 0.3:
        draft.keys["noise_action"] = draft.pick(
            "nothing", "east" if "compass" in draft.features else "forward"
        )
        draft.actions += ["nothing"]
    draft.place("lava")


def prizes(draft):
    draft.tile("coin", draft.pick(1, 2), walkable=True)
    draft.rule("enter", tile="coin", becomes="empty", reward=draft.pick(0.02, 0.1, 0.2))
    worth = draft.pick(0.05, 0.3, 0.6)
    if draft.pick(True, False):
        draft.tile("gem", 1, walkable=True)
        draft.rule("enter", tile="gem", reward=worth, once=True)
    else:
        draft.tile("gem", 1)
        draft.rule("toggle", tile="gem", chance=0.7, becomes="empty", reward=worth)
        draft.rule("toggle", tile="gem", becomes="empty", reward=-0.2)


def penalty(draft):
    draft.keys["step_reward"] = draft.pick(-0.005, -0.01, -0.03)
    if draft.pick(True, False):
        draft.tile("mud", 3, reward=draft.pick(-0.05, -0.2))


def crumbling(draft):
    draft.tile("plank", 2, walkable=True)
    draft.rule("leave", tile="plank", becomes="lava", **draft.pick({}, {"chance": 0.5}, {"lasts": 3}))


def spikes(draft):
    draft.tile("spikes", 4, walkable=True)
    draft.rule("tick", tile="spikes", **draft.pick({"period": 2}, {"period": 3}, {"chance": 0.15}), **LOSES)


def wind(draft):
    draft.rule("tick", carries=draft.pick(*HEADINGS), **draft.pick({"chance": 0.15}, {"period": 3}))


def patrol(draft):
    draft.tile("guard", 1, moves="patrol", speed=draft.pick(1, 1, 1, 0.7), **DEADLY)


def chaser(draft):
    draft.tile("hound", moves="chase", speed=draft.pick(0.3, 0.5, 0.8), **DEADLY)
    draft.place("hound", from_x=3)


def wanderer(draft):
    draft.tile("bat", 1, moves="random", speed=draft.pick(0.5, 1), **draft.pick(DEADLY, DEADLY, {}))


def prey(draft):
    draft.tile("hare", 1, moves="flee", speed=draft.pick(0.3, 0.6, 1), walkable=True)
    draft.rule("enter", tile="hare", becomes="empty", reward=draft.pick(0.2, 0.5))


def battery(draft):
    most = draft.dice.randint(7, 14)
    draft.counter("charge", draft.pick(True, False), start=most - draft.pick(0, 2), max=most)
    draft.tile("charger", draft.pick(1, 2), walkable=True)
    draft.rule("enter", tile="charger", sets={"charge": most})
    draft.rule("tick", adds={"charge": -1})
    draft.rule("tick", below={"charge": 1}, **LOSES)


def key_and_door(draft):
    draft.place("key")
    draft.actions += ["pickup", "toggle"]
    draft.add_barrier("locked door")


def timed_gate(draft):
    draft.tile("gate")
    draft.control("button", every="gate", turns_into="empty", lasts=draft.dice.randint(3, 8))
    draft.add_barrier("gate")


def delayed_lever(draft):
    draft.tile("bars")
    draft.control("lever", every="bars", turns_into="empty", after=draft.dice.randint(2, 7))
    draft.add_barrier("bars")


def hidden_switch(draft):
    draft.counter("armed", False, max=1)
    draft.control("switch", sets={"armed": 1})
    draft.tile("hatch")
    draft.rule("enter", tile="hatch", count={"armed": 1})
    draft.add_barrier("hatch")


def toll(draft):
    price = draft.pick(1, 2)
    draft.counter("tokens", draft.pick(True, True, False))
    draft.tile("token", 2, walkable=True)
    draft.tile("booth")
    draft.rule("enter", tile="token", becomes="empty", adds={"tokens": 1})
    draft.rule("toggle", tile="booth", count={"tokens": price}, adds={"tokens": -price}, becomes="empty")
    draft.add_barrier("booth")


def one_way(draft):
    draft.tile("ledge")
    draft.rule("enter", tile="ledge", side="east")
    draft.add_barrier("ledge")


def own_action(draft):
    draft.tile("rubble")
    draft.rule("dig", tile="rubble", becomes="empty", **draft.pick({}, {"chance": 0.5}))
    draft.add_barrier("rubble")


def underfoot(draft):
    draft.tile("pad", 1, walkable=True)
    draft.tile("shutter")
    draft.rule(draft.pick("toggle", "dig"), tile="pad", underfoot=True, every="shutter", turns_into="empty")
    draft.add_barrier("shutter")


class Feature(NamedTuple):
    add: Callable  # to a `Draft`
    growth: int  # roughly the factor by which it multiplies the number of states
    weight: int = 1  # in the draw
    needs_rewards: bool = False


def by_name(*features):
    return {feature.add.__name__: feature for feature in features}


BARRIERS = by_name(
    Feature(key_and_door, 3, weight=2),
    Feature(timed_gate, 5, weight=2),
    Feature(delayed_lever, 5, weight=2),
    Feature(hidden_switch, 2),
    Feature(toll, 3),
    Feature(one_way, 1),
    Feature(own_action, 2),
    Feature(underfoot, 2),
)
FEATURES = BARRIERS | by_name(
    Feature(slips, 1, weight=4),
    Feature(noise, 1, weight=3),
    Feature(prizes, 5, weight=4, needs_rewards=True),
    Feature(penalty, 1, weight=4, needs_rewards=True),
    Feature(crumbling, 3),
    Feature(spikes, 2),
    Feature(wind, 2),
    Feature(patrol, 10, weight=3),
    Feature(chaser, 12, weight=3),
    Feature(wanderer, 15, weight=2),
    Feature(prey, 12, weight=2, needs_rewards=True),
    Feature(battery, 6, weight=2),
)


class DynamicWorld:
    """A world file's `keys` with a start state. `observed` names the counters that the observation shows."""

    def __init__(self, keys, grid, cell, heading, features=(), observed=()):
        counters = {name: counter.get("start", 0) for name, counter in keys.get("counters", {}).items()}
        self.keys, self.features, self.observed = keys, features, observed
        self.start = State(grid, cell, heading, counters=counters)
        self.simulator = Simulator(keys, lambda state: state.grid[state.cell] == "goal")

    @cached_property
    def solution(self):
        """Raises `TooManyStates`."""
        return solve(self.simulator, self.start, MOST_STATES)

    def observation(self, state, view):
        """With a `view` of None, the whole grid."""
        image = self.simulator.observe(state, view)[0]
        shown = {"counters": {name: state.counters[name] for name in self.observed}} if self.observed else {}
        return {"image": image, "direction": state.heading, "mission": MISSION, **shown}


def drawn(picture, legend=(), heading=0, observed=(), **keys):
    """A world from rows of characters. `>` is the agent, and `legend` names the world's own tiles."""
    own, rows = dict(legend), picture.split()
    names = {"#": "wall", ".": "empty", ">": "empty", "G": "goal", "~": "lava"} | own
    grid = {(x, y): names[rows[y][x]] for x in range(len(rows[0])) for y in range(len(rows))}
    start = next((row.index(">"), y) for y, row in enumerate(rows) if ">" in row)
    types = {name: number for number, name in enumerate(own.values(), 11) if name not in CODES}
    defaults = {"objective": "return", "max_steps": 20, "types": types, "rules": []}
    keys = defaults | keys | {"tiles": OUTCOMES | keys.get("tiles", {})}
    return DynamicWorld(keys, grid, start, heading, observed=observed)


def random_world(seed, objective="return"):
    """The first world drawn from `seed` that is small enough to solve and can be won."""
    dice = random.Random(seed)
    while True:
        world = world_of(draft_world(dice, objective), dice, objective)
        with suppress(TooManyStates):
            if world.solution.can_win:
                return world


def draft_world(dice, objective="return"):
    return _draft(dice, _features(dice, objective))


def world_of(draft, dice, objective):
    keys = draft.keys | {"objective": objective, "max_steps": dice.choice([20, 30, 40, 60])}
    grid = {(x, y): "wall" for x in range(draft.width + 2) for y in range(draft.height + 2)} | draft.cells
    if objective == "mission":
        keys = _without_rewards(keys)
    return DynamicWorld(keys, grid, draft.start, dice.randrange(4), draft.features, draft.observed)


def _features(dice, objective):
    names = [name for name in FEATURES if objective == "return" or not FEATURES[name].needs_rewards]
    while True:
        drawn = dice.choices(names, [FEATURES[name].weight for name in names], k=dice.randint(2, 5))
        chosen, has_compass = list(dict.fromkeys(drawn)), dice.random() < 0.4
        size = prod(FEATURES[name].growth for name in chosen) * (30 if has_compass else 50)
        if size <= MOST_STATES and len(BARRIERS.keys() & chosen) <= 2:
            return chosen + ["compass"] * has_compass


def _draft(dice, features):
    draft = Draft(dice, features)
    for name in features:
        if name in BARRIERS:
            BARRIERS[name].add(draft)
    draft.place("goal", from_x=draft.width)
    for name in features:
        if name in FEATURES and name not in BARRIERS:
            FEATURES[name].add(draft)
    draft.place("lava", dice.randint(0, 2))
    draft.place("wall", dice.randint(0, 2))
    moves = HEADINGS if "compass" in features else ("left", "right", "forward")
    actions = list(dict.fromkeys([*moves, *draft.actions, *["nothing"] * (dice.random() < 0.7)]))
    # MiniGrid's own seven include `drop`, which could put a key on any cell.
    if not set(actions) <= {"left", "right", "forward", "toggle"}:
        draft.keys["actions"] = actions
    return draft


def _without_rewards(keys):
    def unpaid(row):
        return {key: value for key, value in row.items() if key != "reward"}

    tiles = {name: unpaid(traits) for name, traits in keys["tiles"].items() if unpaid(traits)}
    return keys | {"tiles": tiles, "rules": [unpaid(rule) for rule in keys["rules"]]}
