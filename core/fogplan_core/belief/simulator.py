"""Simulates a belief from Python, for the monitor and the planner's slow path."""

from collections.abc import Iterator

from fogplan_core.belief.map_simulator import MapSimulator, Outcome, apply_from
from fogplan_core.belief.parts import Pose
from fogplan_core.belief.value import Belief, compiled_world_of
from fogplan_core.belief.view import ViewHeader, fill_header
from fogplan_core.belief.view_fit import ViewFit, measure_fit
from fogplan_core.kernel import entry
from fogplan_core.limits import MAX_STEP
from fogplan_core.observation import View
from fogplan_core.record import Bytes
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.grid import TILE, Grid
from fogplan_core.world.rows import MAX_STRIDE
from fogplan_core.world.state import SimState
from fogplan_core.world.tables import WALKABLE, Tables
from fogplan_core.world.transition import Transition


@entry
def _measure(fit: ViewFit, world: Tables, grid: Grid, seen: ViewHeader, view: Bytes) -> None:
    measure_fit(fit, world, grid, seen, view)


@entry
def _apply_from(
    world: Tables, grid: Grid, transition: Transition, state: SimState, pose: int, action: int
) -> None:
    apply_from(world, grid, transition, state, pose, action)


class BeliefSimulator(MapSimulator):
    """Predicts what actions do from a belief, and measures how well a view fits its map."""

    simulate = staticmethod(_apply_from)

    def __init__(self, belief: Belief, compiled_world: CompiledWorld | None = None) -> None:
        start = Outcome(belief.pose, belief.hand, {}, counters=(belief.counter, *belief.counter_values))
        super().__init__(compiled_world or compiled_world_of(belief), belief.chart, start)
        self.belief = belief

    def long_steps(self) -> Iterator[Pose]:
        """Each pose in which a forward step may end if its stride is unknown, even past a goal square."""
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
    ) -> ViewFit:
        """Compare the view with the map at a pose, after the edits. See `ViewFit` for the other inputs."""
        x, y, heading = pose
        fit, seen, grid = (
            ViewFit(x=x, y=y, heading=heading, last_step=self.belief.step),
            ViewHeader(),
            self.grid,
        )
        fit.seen_before, fit.skip_front = seen_before, skip_front
        fill_header(seen, view)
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
