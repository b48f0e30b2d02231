"""Finds an environment's layout from random walks in it."""

from collections.abc import Callable
from random import Random
from typing import Any

from fogplan.layout.evidence import Evidence, Step, Walk
from fogplan.layout.search import NUMBERINGS, Candidate, best_layouts, fit_of, with_encoding
from fogplan.observations import read_observation
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.model import World
from fogplan_core.world.rows import Encoding

_WALKS, _STEPS = 6, 80
_MOVE_WEIGHT = 3  # a move is drawn this many times as often as another action
# Another layout must have fewer errors than the world's by this factor, so that rare events decide nothing.
_RATIO = 4
_MOST_SEARCHES = 4  # for one environment, since each replays all the evidence


class LayoutLearner:
    """Keeps the evidence on an environment's layout. It plays random walks on the first `revise`."""

    def __init__(self, env: Any, world: World, observe: Callable[[Any], Any]) -> None:
        self._env, self._world, self._observe = env, world.with_registered_names(), observe
        self._walks: list[Walk] = []
        self.searches = 0

    def revise(self, steps: Walk, seed: int) -> Encoding | None:
        """Add some steps to the evidence. Returns another encoding, if one now explains it far better."""
        if self.searches == _MOST_SEARCHES:
            return None
        self.searches += 1
        self._walks = [*(self._walks or random_walks(self._env, self._world, self._observe, seed)), steps]
        if found := better_layout(self._world, Evidence(self._walks)):
            self._world = with_encoding(self._world, found.encoding)
        return found.encoding if found else None


def random_walks(env: Any, world: World, observe: Callable[[Any], Any], seed: int) -> list[Walk]:
    """Walks on consecutive seeds, without the steps that end an episode."""

    def step_to(observation: Any, action: int) -> Step:
        image, direction, *_ = read_observation(observe(observation), "", True)
        return Step(image.copy(), -1 if direction is None else direction, action)

    actions, random, walks = world.parts.actions[: env.action_space.n], Random(seed), list[Walk]()
    weights = [_MOVE_WEIGHT if name in ("forward", *HEADING_NAMES) else 1 for name in actions]
    for offset in range(_WALKS):
        walk = [step_to(env.reset(seed=seed + offset)[0], -1)]
        for action in random.choices(range(len(actions)), weights, k=_STEPS):
            observation, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                break
            walk.append(step_to(observation, action))
        walks.append(walk)
    return walks


def better_layout(world: World, evidence: Evidence) -> Candidate | None:
    """The layout that explains the steps far better than the world's own, if there is one."""
    own = fit_of(world, evidence)
    best = best_layouts(world, evidence, min(own.fit.contradictions, len(evidence.steps) // _RATIO))
    return best[0] if best and best[0].fit.contradictions * _RATIO < own.fit.contradictions else None


def better_actions(world: World, evidence: Evidence) -> tuple[str, ...] | None:
    """The actions with left and right swapped, or the compass moves renamed, if that fits far better."""
    actions = world.parts.actions
    renamings = [dict(zip(HEADING_NAMES, each, strict=True)) for each in NUMBERINGS]
    errors = {}
    for renaming in (*renamings, {"left": "right", "right": "left"}):
        if (renamed := tuple(renaming.get(name, name) for name in actions)) not in errors:
            errors[renamed] = count_errors(world.with_rows((), actions=renamed), evidence)
    best = min(errors, key=errors.__getitem__)
    return best if errors[best] * _RATIO < errors[actions] else None


def count_errors(world: World, evidence: Evidence) -> int:
    """The steps that do not go as the world's encoding and moves predict."""
    fit = fit_of(world, evidence).fit
    return fit.contradictions + fit.misfires
