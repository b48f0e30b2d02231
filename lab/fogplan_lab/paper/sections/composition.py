"""Section 4: the order key, door, goal comes out of one search."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Clause, Description, Goal, Noun, Verb
from fogplan_core.world.actions import PICKUP
from fogplan_core.world.tiles import NOTHING
from fogplan_lab.episode import play, run_episode
from fogplan_lab.paper.estimates import mean, rate
from fogplan_lab.paper.parts.arms import LOCKS_DO_NOT_BLOCK, Arm, view_of
from fogplan_lab.paper.rows import Better, Row
from fogplan_lab.paper.trials import DOOR_KEY, Setup, run_trials
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env
from fogplan_lab.truth import cell_of, things_in
from fogplan_lab.worlds import from_picture
from fogplan_planner.mission import compile_mission

_UNLOCK, _UNLOCK_PICKUP = Scenario("MiniGrid-Unlock-v0"), Scenario("MiniGrid-UnlockPickup-v0")
_TASKS = {
    "DoorKey": (DOOR_KEY, Verb.REACH, Noun.GOAL),
    "Unlock": (_UNLOCK, Verb.OPEN, Noun.DOOR),
    "MultiRoom": (Scenario("MiniGrid-MultiRoom-N4-S5-v1"), Verb.REACH, Noun.GOAL),
    "UnlockPickup": (_UNLOCK_PICKUP, Verb.HOLD, Noun.BOX),
}
_PARAPHRASES = {
    "DoorKey": (
        "reach the green square",
        "Walk to the goal.",
        "unlock the door with the key, then head to the goal",
        "please navigate to the green goal tile",
        "after you open the door, step onto the goal",
    ),
    "Unlock": (
        "unlock the door",
        "Open up the locked door!",
        "use the key to open the door",
        "grab the key and then unlock the door",
        "you need to open a door",
    ),
    "UnlockPickup": (
        "grab the box",
        "pick the box up",
        "go and fetch the box",
        "open the door, then collect the box",
        "could you retrieve the box?",
    ),
}


def rows(setup: Setup) -> Iterator[Row]:
    ranker, seeds, parsed = setup.ranker(), setup.seeds(50), []
    for name, (scenario, verb, noun) in _TASKS.items():
        env = scenario.make()
        given = run_trials(env, Arm(ranker, goal=Goal.of(Clause(verb, Description(noun)))), seeds)
        yield Row(4, f"success, {name}", 1, rate(given.won))
        parsed += run_trials(env, Arm(ranker), seeds).won
        if scenario is _UNLOCK_PICKUP:
            yield Row(4, f"nodes, {name}", 80_000, mean(given.nodes), Better.LOWER)
    yield Row(4, "success on the four tasks, goal parsed from the mission", 1, rate(parsed))
    understood = [
        is_understood(setup, task, text, seed)
        for task, texts in _PARAPHRASES.items()
        for seed, text in enumerate(texts)
    ]
    yield Row(4, "paraphrases parsed to the right goal, and won", 1, rate(understood))

    intact, ablated = Arm(ranker), Arm(ranker, world=LOCKS_DO_NOT_BLOCK)
    hidden, in_sight = DOOR_KEY.make(), see_through(DOOR_KEY.make())
    for claim, paper, env, arm in (
        ("success, DoorKey, door_blocks=False", 0, hidden, ablated),
        ("success, DoorKey with see-through walls", 1, in_sight, intact),
        ("success, DoorKey with see-through walls, door_blocks=False", 0, in_sight, ablated),
    ):
        yield Row(4, claim, paper, rate(run_trials(env, arm, seeds).won))

    passed, steps = zip(*(walks_away(interleaving_layout(seed), intact) for seed in seeds), strict=True)
    yield Row(4, "interleaving: walks away from the goal for the key, and wins", 1, rate(passed))
    yield Row(4, "interleaving: steps", 37, mean(steps))
    env = _UNLOCK_PICKUP.make()
    cycles = rate(hands_of_a_win(env, intact, seed) == [False, True, False, True] for seed in seeds)
    yield Row(4, "UnlockPickup won by the cycle empty, full, empty, full", 1, cycles)


def see_through(env: Env) -> Env:
    """What lies behind a shut door can then be known without opening it."""
    world: Any = env.unwrapped
    world.see_through_walls = True
    return env


def is_understood(setup: Setup, task: str, text: str, seed: int) -> bool:
    scenario, verb, noun = _TASKS[task]
    try:
        last = compile_mission(text).clauses[-1]
    except InvalidInput:
        return False
    won = run_episode(scenario.make(), Arm(setup.ranker(), mission=text), seed).success
    # In these levels the only square is the goal.
    named = Noun.GOAL if last.subject.noun == Noun.TILE else last.subject.noun
    return won and (last.verb, named) == (verb, noun)


def interleaving_layout(seed: int) -> Env:
    """The goal is in view, three cells off behind a locked door. The key is further, the other way."""
    cells = np.array([list(row) for row in ("#" * 14, *["#.........#..#"] * 5, "#" * 14)])
    key_x, key_y, door_y = np.random.default_rng(seed).integers(1, (4, 6, 6))
    cells[door_y, 8:12], cells[key_y, key_x] = list(">.LG"), "k"
    return from_picture("\n".join(map("".join, cells)), see_through_walls=True, max_steps=150)


def walks_away(env: Env, arm: Arm) -> tuple[bool, int]:
    """Whether it won, having lifted the key further from the goal than it began; and its steps."""
    world: Any = env.unwrapped
    cells: list[tuple[int, int]] = []
    steps = list(play(env, arm, 0, watch=lambda _: cells.append(cell_of(world.agent_pos))))
    (goal,) = (cell for cell, thing in things_in(world).items() if thing.type == "goal")
    distances = np.abs(np.subtract(cells, goal)).sum(1)
    away = any(
        step.action == PICKUP and far > distances[0] for step, far in zip(steps, distances, strict=True)
    )
    return away and bool(steps[-1].won), len(steps)


def hands_of_a_win(env: Env, arm: Arm, seed: int) -> list[bool]:
    """Whether the hand is full, once for each stretch of the episode; nothing if it was lost."""
    steps = list(play(env, arm, seed))
    frames = [steps[0].observation, *(step.next_observation for step in steps)]
    hands = [full for full, _ in groupby(view_of(frame).hand != NOTHING for frame in frames)]
    return hands if steps[-1].won else []
