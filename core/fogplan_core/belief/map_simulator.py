"""Runs the transition function on a map from Python."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fogplan_core.belief.parts import BeliefMap, Pose
from fogplan_core.kernel import kernel
from fogplan_core.world.apply import apply
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.grid import SEEN, TILE, Grid
from fogplan_core.world.state import SimState
from fogplan_core.world.tables import Tables
from fogplan_core.world.transition import Transition, begin_transition, undo


class Outcome(NamedTuple):
    """The state after an action."""

    pose: Pose
    hand: int
    edits: dict[tuple[int, int], int]  # the new tile of each cell that the action changes
    flags: int = 0  # as in `Transition`
    rules: tuple[int, ...] = ()  # the ground rules that fired
    counters: tuple[int, ...] = ()  # the unnamed one first
    cost: int = 1


@kernel
def apply_from(
    world: Tables, grid: Grid, transition: Transition, state: SimState, pose: int, action: int
) -> None:
    """Apply an action to a state, with the agent put at `pose`."""
    begin_transition(grid, transition, state, pose)
    apply(world, grid, transition, action)


class MapSimulator:
    """Holds a private copy of a map, and the state from which predictions start."""

    # As plain Python, so that drawing a belief compiles nothing.
    simulate: Callable[[Tables, Grid, Transition, SimState, int, int], None] = staticmethod(apply_from)

    def __init__(self, compiled_world: CompiledWorld, chart: BeliefMap, start: Outcome) -> None:
        self.compiled_world, self._start, (width, height) = compiled_world, start, chart.tiles.shape
        self.cells = ((chart.seen_at.astype(np.int64) + 1) << SEEN | chart.tiles).ravel()
        self.grid = Grid(width=width, height=height, left=chart.left, top=chart.top, cells=self.cells)
        self._transition = Transition.from_buffer(np.empty(Transition.size(), np.uint8))

    def traits(self, tile: int) -> int:
        return self.compiled_world.traits[tile]

    def place(self, at: int) -> tuple[int, int]:
        """The coordinates of the cell with this index."""
        i, j = divmod(at, self.grid.height)
        return i + self.grid.left, j + self.grid.top

    def predict(self, action: int, after: Outcome | None = None, keep: bool = False) -> Outcome:
        """What the rules say that a primitive does, from `after` or the start. `keep` keeps its edits."""
        start, grid, transition = after or self._start, self.grid, self._transition
        x, y, heading = start.pose
        state = SimState(hand=start.hand, counters=start.counters)
        pose = ((x - grid.left) * grid.height + y - grid.top) * 4 + heading
        self.simulate(self.compiled_world.tables, grid, transition, state, pose, action)
        edits = {self.place(each.at): each.now & TILE for each in transition.edits[: transition.edit_count]}  # type: ignore[index, attr-defined]
        if not keep:
            undo(grid, transition)
        x, y = self.place(transition.after.pose >> 2)
        return Outcome(
            pose=Pose(x + transition.beyond_x, y + transition.beyond_y, transition.after.pose & 3),
            hand=transition.after.hand & TILE,
            edits=edits,
            flags=transition.flags,
            rules=tuple(transition.rules[index] for index in range(transition.rule_count)),
            counters=tuple(transition.after.counters)[: self.compiled_world.tables.dynamics.counter_count],
            cost=transition.cost,
        )
