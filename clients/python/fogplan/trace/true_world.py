"""Records a MiniGrid environment's true state, for the page to draw beside the belief."""

from typing import Any

import numpy as np

from fogplan.trace import format
from fogplan.trace.tiles import TileMap, TileTable
from fogplan.true_grid import decoded
from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.tiles import EMPTY

_NOTHING = EMPTY, 0, 0  # as MiniGrid encodes an empty cell


def has_grid(env: Any) -> bool:
    """Whether the environment keeps its state as `MiniGridEnv` does."""
    level = getattr(env, "unwrapped", None)
    parts = "agent_pos", "agent_dir", "carrying"
    return hasattr(getattr(level, "grid", None), "grid") and all(hasattr(level, name) for name in parts)


class TrueWorld:
    """Follows one episode's grid, in coordinates that put the agent's first pose where `belief` has it."""

    def __init__(self, env: Any, belief: Belief, tiles: TileTable) -> None:
        self._level, self._tiles = env.unwrapped, tiles
        self._start, self._origin = tuple(map(int, self._level.agent_pos)), belief.pose
        # If observations have no `direction`, the belief is rotated from the grid by these quarter turns.
        self._turns = (belief.pose.heading - int(self._level.agent_dir)) % 4
        self._codes: list[Any] = []
        self._map = TileMap()

    def state(self, belief: Belief) -> format.State:
        """The true pose and hand, and the cells that have changed since the last call."""
        level, changes = self._level, []
        # Several times as fast as `Grid.encode`, which matters on a large grid.
        codes = [thing.encode() if thing else _NOTHING for thing in (*level.grid.grid, level.carrying)]
        if codes != self._codes:
            # `extended` is the belief with numbers for the tiles that the agent has not seen.
            tiles, extended = decoded(np.array(codes, np.uint8), belief)
            numbers = self._tiles.numbers(compiled_world_of(extended), tiles)
            width, height = level.grid.width, level.grid.height
            left, top = map(min, self._to_belief(0, 0), self._to_belief(width - 1, height - 1))
            now = TileMap(np.rot90(numbers[:-1].reshape(height, width).T, self._turns), left, top)
            changes = now.changes_since(self._map)
            self._codes, self._map, self._hand = codes, now, numbers.item(-1)
        pose = *self._to_belief(*map(int, level.agent_pos)), (int(level.agent_dir) + self._turns) % 4
        return format.State(pose=pose, hand=self._hand, changes=changes)

    def _to_belief(self, x: int, y: int) -> format.Cell:
        """A cell of the grid in the belief's coordinates."""
        x, y, cos, sin = x - self._start[0], y - self._start[1], AHEAD_X[self._turns], AHEAD_Y[self._turns]
        return self._origin.x + x * cos - y * sin, self._origin.y + x * sin + y * cos
