"""Missions are done as worded. The judge reads the simulator's state, and shares nothing with the parser."""

import random
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st
from minigrid.core.world_object import Ball, Box, Floor, Key
from minigrid.envs import MemoryEnv

from fogplan import Abstention, Agent
from fogplan_lab.worlds import from_picture
from playing import DROP, PICKUP, TOGGLE, Episode, make, seeded

LEGEND = {
    "r": "red key",
    "R": "locked red door",
    "d": "red door",
    "g": "green ball",
    "f": "blue floor",
    "F": "purple floor",
}


@dataclass
class Event:
    """One step, as the simulator has it."""

    action: int
    held: object
    holds: object
    ahead: object
    was_locked: bool
    was_open: bool
    is_locked: bool
    is_open: bool
    ground: object
    around: list


def events_of(picture, mission, view=7, limit=600):
    """Plays until the agent abstains. The world itself never ends."""
    world = from_picture(picture, "", LEGEND, agent_view_size=view)
    observation, agent, events = world.reset(seed=0)[0], Agent(mission=mission), []
    while (decision := agent.act(observation)).action is not None:
        held, door = world.carrying, world.grid.get(*world.front_pos)
        before = getattr(door, "is_locked", False), getattr(door, "is_open", False)
        observation = world.step(decision.action)[0]
        (x, y), ahead = world.front_pos, world.grid.get(*world.front_pos)
        after = getattr(ahead, "is_locked", False), getattr(ahead, "is_open", False)
        sides = [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)] if decision.action == DROP else []
        around = [world.grid.get(*cell) for cell in sides]
        ground = world.grid.get(*world.agent_pos)
        events.append(Event(decision.action, held, world.carrying, ahead, *before, *after, ground, around))
        assert len(events) < limit
    return decision, events


def is_a(thing, words):
    *colour, noun = words.split()
    return thing is not None and thing.type == noun and colour in ([], [thing.color])


def opens(event, door):
    return event.action == TOGGLE and is_a(event.ahead, door) and event.is_open and not event.was_open


def random_clause(dice):
    """A text, and the test of the event that meets it."""
    thing, other = dice.sample(["red key", "key", "ball", "green ball", "blue ball", "box"], 2)
    door, floor = dice.choice(["door", "red door", "yellow door"]), dice.choice(["blue", "purple"])
    key = dice.choice(["key", "red key", "yellow key"])
    return dice.choice(
        [
            (f"pick up a {thing}", lambda e: e.action == PICKUP and not e.held and is_a(e.holds, thing)),
            (f"go to the {thing}", lambda e: is_a(e.ahead, thing)),
            (f"go to the locked {door}", lambda e: is_a(e.ahead, door) and e.is_locked),
            (f"go to a closed {door}", lambda e: is_a(e.ahead, door) and not e.is_open),
            (f"open the {door}", lambda e: opens(e, door)),
            (f"unlock the {door}", lambda e: opens(e, door) and e.was_locked),
            (f"open the locked {door}", lambda e: opens(e, door) and e.was_locked),
            (
                f"open the door with the {key}",
                lambda e: opens(e, "door") and e.was_locked and is_a(e.held, key),
            ),
            (f"step on the {floor} tile", lambda e: is_a(e.ground, f"{floor} floor")),
            (
                f"put a {thing} next to a {other}",
                lambda e: is_a(e.held, thing) and not e.holds and any(is_a(each, other) for each in e.around),
            ),
        ]
    )


def random_picture(dice):
    cells = [*">rkgobfF", *"." * 22]
    dice.shuffle(cells)
    doors = [*dice.sample("RLdD", 4), "#"]
    rows = ["#" + "".join(cells[row * 6 : row * 6 + 6]) + doors[row] + ".#" for row in range(5)]
    return " ".join(["#" * 10, *rows, "#" * 10])


def test_random_missions_are_met_by_the_simulators_account():
    met = 0
    for seed in range(250):
        dice = random.Random(seed)
        clauses = [random_clause(dice) for _ in range(dice.randint(1, 3))]
        mission = ", then ".join(text for text, _ in clauses)
        decision, events = events_of(random_picture(dice), mission, dice.choice([3, 7]))
        if decision.abstention != Abstention.GOAL_MET:
            continue
        met, step, last = met + 1, 0, ""
        for text, meets in clauses:
            step += text == last
            step = next((index for index in range(step, len(events)) if meets(events[index])), None)
            assert step is not None, (seed, mission, text)
            last = text
    assert met >= 235, "few of these missions spoil themselves"


def test_a_clause_before_a_goal_square_is_not_dropped():
    picture = "######## #>...rG# #.....## ###R#### ########"
    for mission in (
        "open the red door with the red key, then get to the goal",
        "use the key to open the door, then reach the goal",
    ):
        world = from_picture(picture, legend=LEGEND)
        assert Episode(world, Agent(mission=mission)).won and world.grid.get(3, 3).is_open


def test_the_same_words_three_times_ask_for_three_deeds():
    for link in (", then ", " and "):
        _, events = events_of("###### #>.o.# #.o.o# ######", link.join(["pick up a ball"] * 3))
        assert sum(event.action == PICKUP for event in events) == 3


def test_it_is_the_very_thing_that_was_named():
    picture = "############ #>o...#....# #.k...L.ob.# #.....#....# ############"
    decision, events = events_of(picture, "pick up a ball and put it next to the box")
    first = next(event.holds for event in events if is_a(event.holds, "ball"))
    assert decision.abstention == Abstention.GOAL_MET
    assert [event.held for event in events if event.action == DROP][-1] is first


def test_the_key_comes_from_the_room_that_is_named():
    world = from_picture("######### #r>.D.r.# #...##### #...R..G# #########", legend=LEGEND)
    mission = "get the red key from the yellow room, unlock the red door and go to the goal"
    assert Episode(world, Agent(mission=mission)).won
    assert world.grid.get(6, 1) is None and world.grid.get(1, 1).type == "key"


def test_unlocking_is_not_met_by_a_door_that_was_never_locked():
    decision, _ = events_of("###### #>.D.# ######", "unlock the door")
    assert decision.abstention == Abstention.UNSOLVABLE and "no locked door" in decision.reason


def furnished(env, seed, choose_cells, things):
    """The level of this seed, with things added to it."""
    lay_out, dice = env._gen_grid, random.Random(seed)

    def lay_out_and_furnish(width, height):
        lay_out(width, height)
        free = [
            cell for cell in choose_cells(env) if not env.grid.get(*cell) and cell != tuple(env.agent_pos)
        ]
        for cell in dice.sample(free, min(len(free), dice.randint(1, 2))):
            env.grid.set(*cell, dice.choice(things)())

    env._gen_grid = lay_out_and_furnish
    return env


def corners(env):
    """Of rooms, and clear of every other thing: no route needs them."""

    def wall(x, y):
        return getattr(env.grid.get(x, y), "type", "") == "wall"

    def clear(x, y):
        return all(
            wall(x + i, y + j) or not env.grid.get(x + i, y + j) for i in (-1, 0, 1) for j in (-1, 0, 1)
        )

    return [
        (x, y)
        for x in range(1, env.width - 1)
        for y in range(1, env.height - 1)
        for i in (-1, 1)
        for j in (-1, 1)
        if wall(x + i, y)
        and wall(x, y + j)
        and clear(x, y)
        and not (wall(x - i, y) or wall(x, y - j) or wall(x - i, y - j))
    ]


DECORATIONS = [lambda: Box("grey"), lambda: Floor("purple"), lambda: Ball("grey"), lambda: Key("grey")]


@seeded(120)
@given(
    st.sampled_from(
        [
            "MiniGrid-MemoryS11-v0",
            "MiniGrid-MemoryS7-v0",
            "MiniGrid-DoorKey-8x8-v0",
            "MiniGrid-LockedRoom-v0",
            "MiniGrid-Empty-Random-6x6-v0",
            "MiniGrid-RedBlueDoors-8x8-v0",
            "MiniGrid-GoToDoor-8x8-v0",
            "MiniGrid-SimpleCrossingS9N1-v0",
            "MiniGrid-UnlockPickup-v0",
        ]
    ),
    st.integers(0, 10**6),
)
def test_things_off_the_route_change_no_outcome(level, seed):
    assert Episode(make(level), seed=seed).won
    # A second thing that fits the mission would be no decoration.
    mission = make(level).reset(seed=seed)[0]["mission"]
    things = [each for each in DECORATIONS if f"{each().color} {each().type}" not in mission]
    episode = Episode(furnished(make(level).unwrapped, seed, corners, things), seed=seed)
    assert episode.won, episode.last.reason


@pytest.mark.parametrize("seed", range(6))
def test_with_two_cues_that_disagree_it_does_not_guess(seed):
    class TwoCues(MemoryEnv):
        def _gen_grid(self, width, height):
            super()._gen_grid(width, height)
            other = Key if self.grid.get(1, height // 2 - 1).type == "ball" else Ball
            self.grid.set(1, height // 2 + 1, other("green"))

    episode = Episode(TwoCues(size=11), seed=seed)
    assert episode.last.abstention == Abstention.BLOCKED and "cannot tell which" in episode.last.reason
