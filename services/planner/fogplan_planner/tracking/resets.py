"""Tests whether a view can follow from a belief. If not, a new episode may have begun."""

from collections.abc import Iterable

from fogplan_core.belief import Belief, Boundary
from fogplan_core.belief.map_simulator import Outcome
from fogplan_core.belief.simulator import BeliefSimulator
from fogplan_core.goal import Verb
from fogplan_core.observation import View
from fogplan_core.world.actions import FORWARD
from fogplan_core.world.tables import REVEALS, WINS
from fogplan_core.world.transition import INTO_FOG


def follows(old: Belief, actions: Iterable[int], view: View, movers_expected: bool) -> bool:
    """Whether one of the actions leads from the belief to the view."""
    if old.boundary == Boundary.SURELY:
        return False
    simulator, actions = BeliefSimulator(old), list(actions)
    outcomes = [simulator.predict(action) for action in actions]
    if FORWARD in actions:
        outcomes += [Outcome(pose, old.hand, {}) for pose in simulator.long_steps()]
    return any(_shows(simulator, outcome, view, movers_expected) for outcome in outcomes)


def _shows(simulator: BeliefSimulator, outcome: Outcome, view: View, movers_expected: bool) -> bool:
    """Whether the view is consistent with this predicted outcome."""
    old, clauses = simulator.belief, simulator.belief.goal.clauses
    # An object that the goal asked for may vanish from the hand, if the environment collects it.
    collected = clauses and clauses[-1].verb == Verb.HOLD
    if view.direction not in (None, outcome.pose.heading) or not (
        view.hand in (None, outcome.hand) or collected
    ):
        return False
    fit = simulator.fit(view, outcome.pose, outcome.edits, skip_front=bool(outcome.flags & REVEALS))
    # Once the goal is met and the episode has gone on, a door may shut as in any other step.
    tolerated = old.progress == (1 << len(clauses)) - 1 and old.advised is None
    # A rule that was predicted to win may have had another effect.
    tolerated |= bool(outcome.flags & WINS)
    changes = fit.object_mismatches + (0 if movers_expected else fit.unexpected_movers)
    return bool(outcome.flags & INTO_FOG) or (not fit.structure_mismatches and changes <= tolerated)
