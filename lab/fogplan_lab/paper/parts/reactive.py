"""Omega-TD: a table of action values keyed by the view, learned by temporal differences behind the guard."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from fogplan_core.observation import View
from fogplan_core.planning import Decision
from fogplan_core.world.actions import FORWARD, LEFT, RIGHT
from fogplan_core.world.tiles import Tiles
from fogplan_lab.paper.parts.arms import guarded, is_allowed, view_of
from fogplan_lab.shocks.base import Env

Table: TypeAlias = dict[bytes, list[float]]
Encoder: TypeAlias = Callable[[Tiles], bytes]

MOVES = (LEFT, RIGHT, FORWARD)
# A cycle's value solves V = STEP_REWARD + DISCOUNT * V, which is -1. One step back from UNTRIED is the
# paper's prune bound, 0.7325.
DISCOUNT, STEP_REWARD, UNTRIED, CERTIFIED = 0.99, -0.01, 0.75, 1.0
_EXPLORATION = 0.1


def raw(tiles: Tiles) -> bytes:
    return tiles.tobytes()


def allowed_moves(view: View) -> list[int]:
    return [move for move in MOVES if is_allowed(view, move)]


class OmegaTd:
    """As an expert it is greedy and frozen, and abstains on a view that it has never met."""

    def __init__(self, encode: Encoder = raw, learning_rate: float = 0.5) -> None:
        self.table: Table = {}
        self._encode, self._learning_rate = encode, learning_rate
        self._random = np.random.default_rng(0)

    def reset(self) -> None:
        self._random = np.random.default_rng(0)

    def act(self, observation: Any, /, executed_action: int | None = None) -> Decision:
        view = view_of(observation)
        values = self.table.get(self._encode(view.tiles))
        return guarded(view, None if values is None else self._best(values, allowed_moves(view)))

    def train(self, env: Env, seeds: Iterable[int]) -> None:
        """An episode on each seed, learned from last step to first so that a win reaches its start."""
        for seed in seeds:
            view, ended = view_of(env.reset(seed=seed)[0]), False
            steps: list[tuple[View, int, View | None]] = []
            while not ended:
                moves = allowed_moves(view)
                explores = self._random.random() < _EXPLORATION
                move = self._any(moves) if explores else self._best(self.values(view), moves)
                observation, reward, terminated, truncated, _ = env.step(move)
                following, ended = view_of(observation), terminated or truncated
                steps.append((view, move, None if float(reward) > 0 else following))
                view = following
            for step in reversed(steps):
                self.learn(*step)

    def learn(self, view: View, move: int, following: View | None) -> None:
        """`following` is None after a step that the environment certified as a win."""
        target = CERTIFIED
        if following is not None:
            onward = self.values(following)
            target = STEP_REWARD + DISCOUNT * max(onward[each] for each in allowed_moves(following))
        values = self.values(view)
        values[move] += self._learning_rate * (target - values[move])

    def values(self, view: View) -> list[float]:
        return self.table.setdefault(self._encode(view.tiles), [UNTRIED] * len(MOVES))

    def _best(self, values: list[float], moves: list[int]) -> int:
        top = max(values[move] for move in moves)
        return self._any([move for move in moves if values[move] == top])

    def _any(self, moves: Sequence[int]) -> int:
        return moves[int(self._random.random() * len(moves))]
