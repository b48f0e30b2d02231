"""The working state of the monitor for one step that may not have gone as predicted."""

from functools import cached_property

from fogplan_core.belief import NEVER, Belief, Pose
from fogplan_core.belief.context import compiled_world_in
from fogplan_core.belief.ledger import Divergence, DivergenceKind, Ledger
from fogplan_core.belief.map_simulator import Outcome
from fogplan_core.belief.simulator import BeliefSimulator
from fogplan_core.belief.value import context_of
from fogplan_core.belief.view import ViewHeader, shown_cells
from fogplan_core.belief.view_fit import ViewFit
from fogplan_core.engine.slot import mover_traits
from fogplan_core.goal.compiling import compile_goal
from fogplan_core.observation import View
from fogplan_core.world.actions import DONE, DROP, LEFT, NO_ACTION, PICKUP, TOGGLE
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.episode_flags import MOVED_BLIND
from fogplan_core.world.tables import MAY_MOVE, REVEALS
from fogplan_core.world.tiles import NOTHING

BLOCKED, CHANGED_EFFECT, WORLD_CHANGED, POSE_SLIP = DivergenceKind
INTERACTIONS = (PICKUP, DROP, TOGGLE)
Cell = tuple[int, int]


class Diagnosis:
    """The belief before a step, the view after it, and what has been concluded so far."""

    def __init__(self, belief: Belief, compiled_world: CompiledWorld, view: View, seen: ViewHeader) -> None:
        self.belief, self.view, self.seen, self.ledger = belief, view, seen, belief.ledger
        self.sent = None if seen.sent == NO_ACTION else seen.sent
        self.experiment = compiled_world.additions.experiment
        self.cell = belief.pose.front
        self.front_before, self.front = belief.chart.at(*self.cell), view.front
        self.movers = mover_traits(compile_goal(compiled_world, belief.goal).task, belief.episode_flags)
        # From a pose that may be wrong, only what happens to the front cell is evidence of a rule.
        self.trusts_pose = not belief.episode_flags & MOVED_BLIND
        # The world describes chance, so a move that went elsewhere than predicted is no sign of a rule.
        self.moves_by_chance = compiled_world.tables.dynamics.is_stochastic
        self.may_learn = self.trusts_pose or self.sent in INTERACTIONS
        self.use(BeliefSimulator(belief, compiled_world))

        self.divergences: list[Divergence] = []
        self.forget_since: int | None = None
        self.hand_before: int | None = None
        self.ground: int | None = None

    def use(self, simulator: BeliefSimulator) -> None:
        """Make all further predictions with this simulator's rules."""
        self.simulator, self.compiled_world, self.predict = (
            simulator,
            simulator.compiled_world,
            simulator.predict,
        )
        self.expected = simulator.predict(LEFT if self.sent is None else self.sent)
        self.hand = self.expected.hand if self.view.hand is None else self.view.hand

    def simulator_under(self, ledger: Ledger) -> BeliefSimulator:
        """A simulator of the same belief with another ledger's learned rules."""
        return BeliefSimulator(
            self.belief, compiled_world_in(context_of(self.belief)._replace(ledger=ledger), self.experiment)
        )

    @cached_property
    def view_is_unchanged(self) -> bool:
        """Whether the view shows just what the last one did, so that a step may not have happened."""
        return self.simulator.fit(self.view, self.belief.pose).unchanged

    def diverge(self, kind: DivergenceKind, cell: Cell, detail: str) -> None:
        """Report a divergence."""
        self.divergences.append(Divergence(kind, *cell, detail))

    def name(self, tile: int) -> str:
        return self.compiled_world.legend.name(tile)

    def shown(self, tile: int) -> str:
        """A tile's name in a message, with its article and a door's state."""
        state = self.compiled_world.legend.tiles[tile].state.replace("closed", "shut")
        return (
            "nothing"
            if tile == NOTHING
            else f"the {f'{state} ' * (state not in self.name(tile))}{self.name(tile)}"
        )

    def mover_in_the_way(self) -> bool:
        """Whether the front cell holds, or held, something that may move by itself."""
        return bool(
            (self.simulator.traits(self.front) | self.simulator.traits(self.front_before)) & self.movers
        )

    def surprises(self, fit: ViewFit) -> int:
        """How many objects differ from the map, leaving out those that are thought to move."""
        return fit.object_mismatches + (0 if self.movers & MAY_MOVE else fit.unexpected_movers)

    def fit_of(self, outcome: Outcome) -> ViewFit:
        """How well the view matches the map after a predicted outcome."""
        return self.simulator.fit(self.view, outcome.pose, outcome.edits, bool(outcome.flags & REVEALS))

    def shows(self, outcome: Outcome) -> bool:
        """Whether the view is just what an outcome leads to."""
        view = self.view
        if view.direction not in (None, outcome.pose.heading) or view.hand not in (None, outcome.hand):
            return False
        fit = self.fit_of(outcome)
        return not fit.structure_mismatches and not self.surprises(fit)

    def fits(self, pose: Pose, slack: int = 0) -> bool:
        """Whether the view agrees with the map from a pose, but for `slack` objects that have changed."""
        fit = self.simulator.fit(self.view, pose)
        return (
            self.view.direction in (None, pose.heading)
            and not fit.structure_mismatches
            and self.surprises(fit) <= slack
        )

    def interaction(self) -> int | None:
        """The action that, by the rules, turns the front cell and the hand into what the view shows."""
        for action in (self.sent, DONE, *INTERACTIONS):
            if action is None or action < PICKUP:
                continue
            outcome = self.predict(action)
            front = outcome.edits.get(self.cell, self.front_before)
            revealed = outcome.flags & REVEALS and self.front != self.front_before
            if (front == self.front or revealed) and self.view.hand in (None, outcome.hand):
                return action
        return None

    def visible(self, pose: Pose) -> dict[Cell, int]:
        """The view's tile for each cell that the map has seen before, if the agent is at this pose."""
        chart, (x, y, shown) = self.belief.chart, shown_cells(self.view, *pose)
        tiles = zip(zip(x.tolist(), y.tolist(), strict=True), shown.tolist(), strict=True)
        return {cell: tile for cell, tile in tiles if chart.at(*cell) and self.seen_at(cell) != NEVER}

    def seen_at(self, cell: Cell) -> int:
        chart = self.belief.chart
        return chart.seen_at.item(cell[0] - chart.left, cell[1] - chart.top)
