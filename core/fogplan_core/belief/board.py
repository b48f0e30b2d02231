"""A belief as the transition function reads it, for the rare work that Python does."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fogplan_core.belief.batch import describe
from fogplan_core.belief.compiled_context import compiled_world_of
from fogplan_core.belief.fit import Fit, measure
from fogplan_core.belief.slot import ViewHeader
from fogplan_core.belief.value import Belief, Pose
from fogplan_core.kernel import entry
from fogplan_core.limits import MAX_STEP
from fogplan_core.observation import View
from fogplan_core.record import Bytes
from fogplan_core.world.apply import apply
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.grid import SEEN, TILE, Grid
from fogplan_core.world.rows import MAX_STRIDE
from fogplan_core.world.state import SimState
from fogplan_core.world.tables import WALKABLE, Tables
from fogplan_core.world.transition import Effect, init_effect, undo


class Outcome(NamedTuple):
    pose: Pose
    hand: int
    edits: dict[tuple[int, int], int]  # the new tile of each cell that it changes
    flags: int = 0
    rules: tuple[int, ...] = ()  # the ground rules that fired
    counter: int = 0


@entry
def _measure(fit: Fit, world: Tables, grid: Grid, seen: ViewHeader, view: Bytes) -> None:
    measure(fit, world, grid, seen, view)


class Board:
    def __init__(self, belief: Belief, compiled_world: CompiledWorld | None = None) -> None:
        self.belief, self.compiled_world, chart = (
            belief,
            compiled_world or compiled_world_of(belief),
            belief.chart,
        )
        self.cells = ((chart.seen_at.astype(np.int64) + 1) << SEEN | chart.tiles).ravel()
        width, height = chart.tiles.shape
        self.grid = Grid(width=width, height=height, left=chart.left, top=chart.top, cells=self.cells)
        self._effect = Effect.from_buffer(np.empty(Effect.size(), np.uint8))

    def traits(self, tile: int) -> int:
        return self.compiled_world.traits[tile]

    def place(self, at: int) -> tuple[int, int]:
        i, j = divmod(at, self.grid.height)
        return i + self.grid.left, j + self.grid.top

    def predict(self, action: int, after: Outcome | None = None, keep: bool = False) -> Outcome:
        """What the rules say that a primitive does. With `keep`, its edits stay on the board."""
        belief, grid, effect = self.belief, self.grid, self._effect
        (x, y, heading), hand, counter = (
            (after.pose, after.hand, after.counter) if after else (belief.pose, belief.hand, belief.counter)
        )
        init_effect(
            grid,
            effect,
            SimState(hand=hand, counter=counter),
            ((x - grid.left) * grid.height + y - grid.top) * 4 + heading,
        )
        apply(self.compiled_world.tables, grid, effect, action)
        edits = {self.place(each.at): each.now & TILE for each in effect.edits[: effect.edit_count]}  # type: ignore[index, attr-defined]
        if not keep:
            undo(grid, effect)
        x, y = self.place(effect.after.pose >> 2)
        pose = Pose(x + effect.beyond_x, y + effect.beyond_y, effect.after.pose & 3)
        rules = tuple(effect.rules[index] for index in range(effect.rule_count))
        return Outcome(pose, effect.after.hand & TILE, edits, effect.flags, rules, effect.after.counter)

    def long_steps(self) -> Iterator[Pose]:
        """Where a step forward may end whatever the stride, also beyond a goal square."""
        pose = self.belief.pose
        for _ in range(MAX_STRIDE):
            pose = Pose(*pose.front, pose.heading)
            if not self.traits(self.belief.chart.at(pose.x, pose.y)) & WALKABLE:
                return
            yield pose

    def fit(
        self,
        view: View,
        pose: Pose,
        edits: dict[tuple[int, int], int] | None = None,
        skip_front: bool = False,
        seen_before: int = MAX_STEP + 1,
    ) -> Fit:
        """With the edits made. Cells that were seen from the step `seen_before` on count as unknown."""
        x, y, heading = pose
        fit, seen, grid = Fit(x=x, y=y, heading=heading, last_step=self.belief.step), ViewHeader(), self.grid
        fit.seen_before, fit.skip_front = seen_before, skip_front
        describe(seen, view)
        places = {
            (x - grid.left) * grid.height + y - grid.top: tile for (x, y), tile in (edits or {}).items()
        }
        saved = {at: self.cells.item(at) for at in places}
        for at, tile in places.items():
            self.cells[at] = saved[at] & ~TILE | tile
        _measure(fit, self.compiled_world.tables, grid, seen, view.tiles)
        for at, cell in saved.items():
            self.cells[at] = cell
        return fit
