"""Section 9: each proved statement, as a check that a counter-example would fail."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np

from fogplan_core.belief import Plan
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.planning import Decision, ReplanCause
from fogplan_core.ports import Ranking, RankQuery
from fogplan_core.world.actions import DONE, FORWARD, LEFT, RIGHT, TOGGLE
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_lab.episode import play
from fogplan_lab.paper.estimates import mean, rate
from fogplan_lab.paper.parts.arms import Arm, view_of
from fogplan_lab.paper.parts.reactive import OmegaTd
from fogplan_lab.paper.rows import Row
from fogplan_lab.paper.sections.controls import hallucinates
from fogplan_lab.paper.trials import JAMMED_DOOR, Setup
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env
from fogplan_lab.worlds import from_picture

LAVA = Scenario("MiniGrid-LavaCrossingS9N3-v0")
_STEPS = 100
_LAPS = 3000
_SEALED_CELL = "### r>g #y#"
_WALLS = {"r": "red wall", "g": "green wall", "y": "yellow wall"}


def rows(setup: Setup) -> Iterator[Row]:
    env, seeds = LAVA.make(), setup.seeds(50)
    yield Row(
        9,
        "Theorem 3: episodes in which a random proposer's unsafe step runs",
        0,
        rate(steps_unsafely(env, seed) for seed in seeds),
    )
    values = [cycle_value(np.random.default_rng(seed).uniform(0.5, 1)) for seed in setup.seeds(10)]
    yield Row(9, "Lemma 1: the value of an uncertified cycle", -1, mean(values))
    env = Scenario("Fogplan-RandomLayout-v0", ("size=9",)).make()
    unsound = rate(hallucinates(env, Arm(RandomRanker(seed)), seed) for seed in setup.seeds(100))
    yield Row(9, "Proposition 2: random layouts and rankers with an unwitnessed plan", 0, unsound)
    env, naive = JAMMED_DOOR.make(), Arm(setup.ranker(), monitor=False)
    yield Row(
        9,
        "Proposition 3: belief and action are a fixed point at a jammed door",
        1,
        rate(is_stuck(env, naive, seed) for seed in seeds),
    )


class RandomRanker:
    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        return Ranking(
            [self._random.random(len(query.candidates), np.float32) for query in queries], "random"
        )


class _Forger(Arm):
    """Plants a random action, most often a step forward, in a cached plan that the gate never doubts."""

    def __init__(self, seed: int, world: World) -> None:
        super().__init__(
            RandomRanker(seed),
            world=world,
            gate=lambda belief, _: None if belief.plan.actions else ReplanCause.NO_PLAN,
        )
        self._random = np.random.default_rng(seed)

    def act(self, observation: Any, /, executed_action: int | None = None) -> Decision:
        decision = super().act(observation, executed_action)
        forged = FORWARD if self._random.random() < 0.5 else int(self._random.integers(DONE + 1))
        taken = LEFT if decision.action is None else decision.action
        self.belief = self.belief._replace(plan=Plan(bytes([taken, forged])))
        return decision


def steps_unsafely(env: Env, seed: int, told: World = USUAL_WORLD) -> bool:
    """By the true grid: whether the planner let through a step into lava or into something solid."""
    world: Any = env.unwrapped
    unsafe = []

    def judge(decision: Decision) -> None:
        ahead = world.grid.get(*world.front_pos)
        unsafe.append(
            decision.action == FORWARD and ahead and (ahead.type == "lava" or not ahead.can_overlap())
        )

    for _ in islice(play(env, _Forger(seed, told), seed, watch=judge), _STEPS):
        pass
    return any(unsafe)


def cycle_value(learning_rate: float, laps: int = _LAPS) -> float:
    """What Omega-TD comes to think of turning round and round in a sealed cell."""
    env, learner = from_picture(_SEALED_CELL, legend=_WALLS), OmegaTd(learning_rate=learning_rate)
    start = view_of(env.reset(seed=0)[0])
    turns = [LEFT] * 4 + [RIGHT] * 4
    views = [start, *(view_of(env.step(turn)[0]) for turn in turns)]
    for _ in range(laps):
        for turn, (view, following) in zip(turns, pairwise(views), strict=True):
            learner.learn(view, turn, following)
    return learner.values(start)[LEFT]


def is_stuck(env: Env, arm: Arm, seed: int) -> bool:
    """Whether nothing changes from the first toggle that fails: map, pose, hand, ledger or action."""
    states = set()
    actions: list[int] = []
    for step in islice(play(env, arm, seed), _STEPS):
        if step.disturbed or actions:
            belief = arm.belief
            states.add((belief.chart.tiles.tobytes(), belief.pose, belief.hand, belief.ledger))
            actions.append(step.action)
    return len(states) == 1 and len(actions) > 1 and set(actions) == {TOGGLE}
