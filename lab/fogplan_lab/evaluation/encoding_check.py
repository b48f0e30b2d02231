"""Checks a world's `encoding` and `actions`, by how well they and their alternatives predict random steps."""

import json
import math
from collections.abc import Iterator
from contextlib import closing
from copy import deepcopy
from itertools import islice, permutations, product
from operator import attrgetter
from random import Random
from typing import Any

from fogplan_core.errors import InvalidInput
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.model import World
from fogplan_lab.episode import AgentSettings
from fogplan_lab.scenario import Scenario

Walk = list[tuple[Any, int | None]]  # each observation, with the action that led to it

_WALKS, _STEPS = 6, 40
# An alternative is suggested if the declared encoding mispredicts more than this many times as often.
_RATIO = 4
# The rotations and reflections of the compass, other than the identity.
_COMPASS_SYMMETRIES = [
    {name: HEADING_NAMES[(first + sense * number) % 4] for number, name in enumerate(HEADING_NAMES)}
    for first, sense in islice(product(range(4), (1, -1)), 1, None)
]


def is_unreadable(error: Exception) -> bool:
    """Whether the agent refused an observation's image or direction."""
    return isinstance(error, InvalidInput) and error.field in ("observation.image", "observation.direction")


def encoding_hint(scenario: Scenario, settings: AgentSettings) -> str:
    """The one change to the world that predicts random walks far better, in words; or nothing."""
    world, walks = settings.load_world(), _random_walks(scenario)
    if (baseline := _count_mispredictions(settings, world, walks)) <= _RATIO:
        return ""
    tried = [
        (_count_mispredictions(settings, _changed(world, key, value), walks), key, value)
        for key, value in _alternatives(world)
    ]
    count, key, value = min(tried, key=lambda each: each[0])
    steps = sum(len(walk) - 1 for walk in walks)
    if count * _RATIO >= min(baseline, steps):
        return ""
    now = "the observations are refused" if math.isinf(baseline) else f"{baseline:.0f} are"
    return (
        f"the world's `{key}` looks wrong for {scenario.env_id}. With {key} = {json.dumps(value)}, "
        f"{count:.0f} of {steps} random steps are mispredicted; "
        f"with {json.dumps(attrgetter(key)(world.parts))}, as now, {now}."
    )


def _alternatives(world: World) -> Iterator[tuple[str, Any]]:
    """Each key of a world file that says which way is which, with each of its other values."""
    encoding, actions = world.parts.encoding, world.parts.actions
    yield "encoding.axes", "row column" if encoding.axes == "x y" else "x y"
    yield "encoding.hand", not encoding.hand
    for channels in islice(permutations(encoding.channels[:3]), 1, None):
        yield "encoding.channels", channels + encoding.channels[3:]
    for renaming in _COMPASS_SYMMETRIES:
        yield "encoding.directions", tuple(renaming[name] for name in encoding.directions)
    for renaming in (*_COMPASS_SYMMETRIES, {"left": "right", "right": "left"}):
        if (renamed := tuple(renaming.get(name, name) for name in actions)) != actions:
            yield "actions", renamed


def _changed(world: World, key: str, value: Any) -> World:
    if key == "actions":
        return world.with_rows((), actions=value)
    return world.with_rows((), encoding=world.parts.encoding._replace(**{key.partition(".")[2]: value}))


def _random_walks(scenario: Scenario) -> list[Walk]:
    walks, random = list[Walk](), Random(0)
    with closing(scenario.make()) as env:
        for seed in range(_WALKS):
            walks.append([(deepcopy(env.reset(seed=seed)[0]), None)])
            for _ in range(_STEPS):
                action = random.randrange(env.action_space.n)  # type: ignore[attr-defined]
                observation, _, terminated, truncated, _ = env.step(action)
                if terminated or truncated:
                    break
                walks[-1].append((deepcopy(observation), action))
    return walks


def _count_mispredictions(settings: AgentSettings, world: World, walks: list[Walk]) -> float:
    """The steps with a divergence; infinity if an observation is refused."""
    count = 0
    try:
        with settings.build(world=world, node_budget=1, temperature=0) as agent:
            for walk in walks:
                agent.reset()
                count += sum(bool(agent.act(*step).divergences) for step in walk)
    except InvalidInput:
        return math.inf
    return count
