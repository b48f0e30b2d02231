"""Reads episodes that someone else recorded."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from fogplan.agent import Agent
from fogplan.functions import ObserveFunction
from fogplan.learning.learner import WorldLearner
from fogplan.learning.recording import Episode
from fogplan.observations import read_action, read_reward, whole_number
from fogplan.observing import split_rows
from fogplan.success import INFO_KEYS, stated_verdict
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_ACTIONS
from fogplan_core.world.model import World

_FIELDS = "observations", "actions", "rewards", "terminations", "truncations"


def learner_of(
    recorded: Iterable[Any],
    actions: int | None,
    world: World | str | os.PathLike[str] | None,
    mission: str | None,
    observe: ObserveFunction | str | None,
) -> WorldLearner:
    """A learner that has all the episodes. The arguments are those of `learn_from`."""
    reader, episodes = Agent(world=world, mission=mission, observe=observe), []
    for index, each in enumerate(recorded):
        try:
            episodes.append(_read(each, reader))
        except InvalidInput as error:
            raise InvalidInput(f"episodes[{index}].{error.field}", error.problem) from None
    if not (used := [action for episode in episodes for action in episode.actions]):
        raise InvalidInput("episodes", "there is no step to learn from")
    count = max(len(reader.world.parts.actions), max(used) + 1) if actions is None else actions
    learner = WorldLearner(reader.world, whole_number("actions", count, max(used) + 1, MAX_ACTIONS), mission)
    for episode in episodes:
        learner.add(episode)
    return learner


def _read(given: Any, reader: Agent) -> Episode:
    if missing := [name for name in _FIELDS if not hasattr(given, name)]:
        raise InvalidInput(missing[0], f"an episode needs the attributes {', '.join(_FIELDS)}")
    seen, steps = split_rows(given.observations), len(given.actions)
    if len(seen) not in (steps, steps + 1) or any(len(getattr(given, name)) != steps for name in _FIELDS[2:]):
        raise InvalidInput("actions", f"there are {steps}, which the other columns' lengths do not fit")
    episode = Episode()
    for observation in seen:
        episode.see(reader.observe(observation))
    episode.actions = [read_action(action) for action in given.actions][: len(seen) - 1]
    episode.rewards = [read_reward(reward) for reward in given.rewards][: len(seen) - 1]
    # Without its last observation, the step that ended an episode cannot be read.
    if steps and len(seen) > steps:
        episode.terminated, episode.truncated = bool(given.terminations[-1]), bool(given.truncations[-1])
        infos = getattr(given, "infos", None) or {}
        episode.stated_won = stated_verdict(
            None, {key: np.asarray(infos[key])[-1] for key in INFO_KEYS if key in infos}
        )
    return episode
