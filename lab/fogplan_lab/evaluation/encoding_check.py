"""Checks a world's `encoding`, by comparing how well it and its alternatives predict the same steps."""

import json
import math
from collections.abc import Iterator
from contextlib import closing
from copy import deepcopy
from itertools import islice, permutations, product
from random import Random
from typing import Any

from fogplan_core.errors import InvalidInput
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.model import World
from fogplan_core.world.rows import Encoding
from fogplan_lab.episode import AgentSettings
from fogplan_lab.scenario import Scenario

Walk = list[tuple[Any, int | None]]  # each observation, with the action that led to it

_WALKS, _STEPS = 6, 40
# An alternative is suggested if the declared encoding mispredicts more than this many times as often.
_RATIO = 4


def is_unreadable(error: Exception) -> bool:
    """Whether the agent refused an observation's image or direction."""
    return isinstance(error, InvalidInput) and error.field in ("observation.image", "observation.direction")


def encoding_hint(scenario: Scenario, settings: AgentSettings) -> str:
    """The one change to the encoding that predicts random walks far better, in words; or nothing."""
    world, walks = settings.load_world(), _random_walks(scenario)
    declared = world.parts.encoding

    def mispredictions(**change: Any) -> float:
        changed = world.with_rows((), encoding=declared._replace(**change))
        return _count_mispredictions(settings, changed, walks)

    if (baseline := mispredictions()) <= _RATIO:
        return ""
    tried = [(mispredictions(**{key: value}), key, value) for key, value in _alternatives(declared)]
    count, key, value = min(tried, key=lambda each: each[0])
    steps = sum(len(walk) - 1 for walk in walks)
    if count * _RATIO >= min(baseline, steps):
        return ""
    now = "the observations are refused" if math.isinf(baseline) else f"{baseline:.0f} are"
    return (
        f"the world's `encoding.{key}` looks wrong for {scenario.env_id}. With {key} = {json.dumps(value)}, "
        f"{count:.0f} of {steps} random steps are mispredicted; "
        f"with {key} = {json.dumps(getattr(declared, key))}, as now, {now}."
    )


def _alternatives(encoding: Encoding) -> Iterator[tuple[str, Any]]:
    """Each other value of one key. The directions are the rotations and reflections of the compass."""
    yield "axes", "row column" if encoding.axes == "x y" else "x y"
    yield "hand", not encoding.hand
    for first, sense in product(range(4), (1, -1)):
        directions = tuple(HEADING_NAMES[(first + sense * number) % 4] for number in range(4))
        if directions != encoding.directions:
            yield "directions", directions
    for channels in islice(permutations(encoding.channels[:3]), 1, None):
        yield "channels", channels + encoding.channels[3:]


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
