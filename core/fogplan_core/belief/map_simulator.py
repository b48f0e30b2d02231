"""Runs the transition function on a map from Python."""

from typing import NamedTuple

import numpy as np

from fogplan_core.belief.parts import BeliefMap, Pose
from fogplan_core.world.apply import apply
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.grid import SEEN, TILE, Grid
from fogplan_core.world.state import SimState
from fogplan_core.world.transition import Effect, init_effect, undo


class Outcome(NamedTuple):
    """The state after an action."""

    pose: Pose
    hand: int
    edits: dict[tuple[int, int], int]  # the new tile of each cell that the action changes
    flags: int = 0  # as in `Effect`
    rules: tuple[int, ...] = ()  # the ground rules that fired
    counter: int = 0
    cost: int = 1


class MapSimulator:
    """Holds a private copy of a map, and the state from which predictions start."""

    def __init__(self, compiled_world: CompiledWorld, chart: BeliefMap, start: Outcome) -> None:
        self.compiled_world, self._start, (width, height) = compiled_world, start, chart.tiles.shape
        self.cells = ((chart.seen_at.astype(np.int64) + 1) << SEEN | chart.tiles).ravel()
        self.grid = Grid(width=width, height=height, left=chart.left, top=chart.top, cells=self.cells)
        self._effect = Effect.from_buffer(np.empty(Effect.size(), np.uint8))

    def traits(self, tile: int) -> int:
        return self.compiled_world.traits[tile]

    def place(self, at: int) -> tuple[int, int]:
        """The coordinates of the cell with this index."""
        i, j = divmod(at, self.grid.height)
        return i + self.grid.left, j + self.grid.top

    def predict(self, action: int, after: Outcome | None = None, keep: bool = False) -> Outcome:
        """What the rules say that a primitive does, from `after` or the start. `keep` keeps its edits."""
        start, grid, effect = after or self._start, self.grid, self._effect
        x, y, heading = start.pose
        state = SimState(hand=start.hand, counter=start.counter)
        init_effect(grid, effect, state, ((x - grid.left) * grid.height + y - grid.top) * 4 + heading)
        apply(self.compiled_world.tables, grid, effect, action)
        edits = {self.place(each.at): each.now & TILE for each in effect.edits[: effect.edit_count]}  # type: ignore[index, attr-defined]
        if not keep:
            undo(grid, effect)
        x, y = self.place(effect.after.pose >> 2)
        return Outcome(
            pose=Pose(x + effect.beyond_x, y + effect.beyond_y, effect.after.pose & 3),
            hand=effect.after.hand & TILE,
            edits=edits,
            flags=effect.flags,
            rules=tuple(effect.rules[index] for index in range(effect.rule_count)),
            counter=effect.after.counter,
            cost=effect.cost,
        )
