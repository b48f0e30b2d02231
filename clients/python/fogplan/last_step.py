"""Classifies an episode's last step from the agent's own beliefs before and after it."""

from enum import Enum, auto

import numpy as np

from fogplan.expectation import predict, primitive_of
from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.goal import ALL, Verb
from fogplan_core.goal.compiling import tiles_fitting
from fogplan_core.world.actions import COMPASS, DONE, FORWARD
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.rows import Row, Rule
from fogplan_core.world.tables import DEADLY, ENDS, LOSES
from fogplan_core.world.tiles import NOTHING


class LastStep(Enum):
    DIED = auto()  # it entered a deadly tile, or fired a rule that loses
    WRONG_PICKUP = auto()  # the goal asks for an object, and it picked up one that the goal does not name
    MET = auto()  # it completed the goal
    MET_EARLIER = auto()  # the goal was already complete, and that had not ended the episode
    UNMET = auto()  # the goal that the agent was given is not complete
    UNEXPLAINED = auto()  # there is no goal, or only a learned one, which may be too narrow


def classify(before: Belief, after: Belief, executed_action: int | None) -> LastStep:
    """Classify the step between two beliefs. `executed_action` is None if the advised action ran."""
    compiled_world = compiled_world_of(after)
    action = primitive_of(before, executed_action)
    underfoot = after.chart.at(after.pose.x, after.pose.y)
    if _died(before, after, compiled_world, action, underfoot):
        return LastStep.DIED
    if _is_complete(after):
        is_news = not _is_complete(before) or action == DONE or before.step == 0
        return LastStep.MET if is_news else LastStep.MET_EARLIER
    if _faces_the_subject(before, after, compiled_world, action) or _counted_the_last(
        before, after, compiled_world
    ):
        return LastStep.MET
    if not _has_given_goal(after):
        on_goal = (
            compiled_world.traits[underfoot] & ENDS and compiled_world.legend.tiles[underfoot].kind == "goal"
        )
        return LastStep.MET if on_goal else LastStep.UNEXPLAINED
    return LastStep.WRONG_PICKUP if _is_wrong_pickup(before, after, compiled_world) else LastStep.UNMET


def is_fatal(row: Row) -> bool:
    """Whether the row says that a tile is deadly, or that an event loses."""
    return row.ends == "lost" if isinstance(row, Rule) else bool(row.deadly)


def _died(
    before: Belief, after: Belief, compiled_world: CompiledWorld, action: int | None, underfoot: int
) -> bool:
    on_deadly_tile = bool(compiled_world.traits[underfoot] & DEADLY)
    may_lose = on_deadly_tile or any(
        isinstance(row, Rule) and row.ends == "lost"
        for row in (*after.world.parts.rules, *after.ledger.rules)
    )
    if not may_lose or action is None:
        return on_deadly_tile
    predicted = predict(before, action)
    # A rule may make a deadly tile safe. A cell that was unseen, or a step that slipped, has no prediction.
    was_foreseen = predicted.pose == after.pose and before.chart.at(after.pose.x, after.pose.y)
    return bool(predicted.flags & LOSES) if was_foreseen else on_deadly_tile


def _is_complete(belief: Belief) -> bool:
    return belief.progress == (1 << len(belief.goal.clauses)) - 1 != 0


def _faces_the_subject(
    before: Belief, after: Belief, compiled_world: CompiledWorld, action: int | None
) -> bool:
    """For a goal that may need the `done` action: whether the step took it, or came to face the subject."""
    if after.done_count > before.done_count:
        return True
    is_move = action is not None and (0 <= action <= FORWARD or action >= COMPASS)
    faced = after.chart.at(*after.pose.front)
    return is_move and any(
        clause.say_done and faced in tiles_fitting(compiled_world, clause.subject)
        for clause in after.goal.clauses
    )


def _counted_the_last(before: Belief, after: Belief, compiled_world: CompiledWorld) -> bool:
    """Whether the step dealt with the last known subject of an "all" clause, the only clause still unmet."""
    unmet = [clause for index, clause in enumerate(after.goal.clauses) if not after.progress >> index & 1]
    if len(unmet) != 1 or unmet[0].count != ALL or after.clause_progress <= before.clause_progress:
        return False
    chart = after.chart
    cells = np.argwhere(np.isin(chart.tiles, tiles_fitting(compiled_world, unmet[0].subject))).tolist()
    return all((i + chart.left, j + chart.top) in chart.handled for i, j in cells)


def _has_given_goal(belief: Belief) -> bool:
    """Whether the goal came from a mission or the declared world, and was not learned."""
    if not belief.goal.stages or belief.ledger.model.goal:
        return False
    learned_win = any(isinstance(row, Rule) and row.ends == "won" for row in belief.ledger.rules)
    return belief.goal.clauses[0].verb != Verb.WIN or not learned_win


def _is_wrong_pickup(before: Belief, after: Belief, compiled_world: CompiledWorld) -> bool:
    clauses = after.goal.clauses
    if after.hand in (NOTHING, before.hand) or all(
        each.verb not in (Verb.HOLD, Verb.PLACE) for each in clauses
    ):
        return False
    return all(after.hand not in tiles_fitting(compiled_world, each.subject) for each in clauses)
