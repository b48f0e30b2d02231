"""Tells when an observation is the first of a new episode, though nobody called `reset`."""

from collections.abc import Sequence

from fogplan_core.actions import DONE, FORWARD, TOGGLE
from fogplan_core.belief import Belief, Boundary
from fogplan_core.fit import fit_at
from fogplan_core.observation import View
from fogplan_core.rules import Outcome, RuleTable, balls_may_move, long_steps, predict
from fogplan_core.tiles import BOX, GOAL, LAVA
from fogplan_planner.clauses import HOLD, SAY_DONE, VERB, Agenda
from fogplan_planner.flat import Node, successor
from fogplan_planner.scene import scene_of


def may_be_over(old: Belief, sent: int | None, agenda: Agenda, rules: RuleTable) -> bool:
    """Whether the last action, or an earlier one, should have ended the episode."""
    if old.boundary or (sent == DONE and agenda.flags & SAY_DONE) or old.progress == agenda.complete != 0:
        return True
    if sent is None or not agenda.complete:
        return False
    x, y, _ = predict(rules, old.chart, old.pose, old.hand, sent).pose
    if sent == FORWARD and old.chart.at(x, y) >> 3 in (GOAL, LAVA):
        return True
    scene = scene_of(old, agenda.table)
    node = Node(scene.cells.tobytes(), scene.state, scene.hand, old.progress)
    return successor(rules, agenda.table, scene.height, node, sent)[0].progress == agenda.complete


def follows(old: Belief, actions: Sequence[int], view: View, agenda: Agenda, rules: RuleTable) -> bool:
    """Whether one of the actions leads from the belief to the view."""
    if old.boundary == Boundary.SURELY:
        return False
    outcomes = [(action, predict(rules, old.chart, old.pose, old.hand, action)) for action in actions]
    if FORWARD in actions:
        outcomes += [(FORWARD, Outcome(pose, old.hand)) for pose in long_steps(old.chart, old.pose)]
    return any(_shows(old, action, outcome, view, agenda) for action, outcome in outcomes)


def _shows(old: Belief, action: int, outcome: Outcome, view: View, agenda: Agenda) -> bool:
    pose, hand, touched = outcome
    front = view.tiles.item(view.column, view.row - 1)
    opened_box = action == TOGGLE and old.chart.at(*pose.front) >> 3 == BOX
    # What the goal asked to be lifted may vanish from the hand, as a thing that is collected does.
    collected = agenda.complete and agenda.table.item(-1, VERB) == HOLD
    if view.direction not in (None, pose.heading) or not (view.hand in (None, hand) or collected):
        return False
    if touched not in (None, front) and not opened_box:
        return False
    fit = fit_at(old, view, pose, skip_front=touched is not None)
    # Once the goal is met and the episode has gone on, a door may shut as in any other step.
    tolerated = old.progress == agenda.complete and old.advised is None
    changes = fit.things + fit.balls * (not balls_may_move(old))
    return not fit.structure and changes <= tolerated
