"""Weakens a mission when the world has been explored, and is not as the mission describes it."""

from dataclasses import replace

from fogplan_core.goal import Clause, DoorState, Goal, Noun, Verb
from fogplan_core.goal.task import due_of
from fogplan_planner.slot import PlannerBatch


def relaxed_goal(batch: PlannerBatch, slot: int) -> Goal | None:
    """The goal with a condition dropped from a due clause that nothing fits, or None.

    An agent that starts in mid-episode finds the key moved and the door unlocked.
    """
    compiled_context = batch.compiled_contexts[slot]
    mission, goal, clauses = (
        compiled_context.context.mission,
        compiled_context.context.goal,
        compiled_context.context.goal.clauses,
    )
    if not mission or not clauses:
        return None
    found, due = (
        batch.slots[slot].step_state.tags_found,
        due_of(compiled_context.goal.task, batch.slots[slot].now.state.progress),
    )
    directions = clauses[-1].verb == Verb.REACH and clauses[-1].subject.noun != Noun.FLOOR
    for index, clause in enumerate(clauses):
        if (
            due >> index & 1
            and not found >> 2 * index & 1
            and (relaxed := _relaxed_clause(clause, clauses[:index], directions)) != clause
        ):
            remaining = iter((*clauses[:index], relaxed, *clauses[index + 1 :]))
            return Goal(tuple(tuple(next(remaining) for _ in stage) for stage in goal.stages), goal.never)
    return None


def _relaxed_clause(clause: Clause, earlier: tuple[Clause, ...], directions: bool) -> Clause:
    """The clause without its door's state or its room.

    `directions` says that it only leads to a goal square.
    """
    subject = clause.subject
    # A lock that an earlier clause has used up is not one that was found unlocked.
    found_so = (directions or clause.tool) and all(other.verb != Verb.OPEN for other in earlier)
    if clause.verb == Verb.OPEN and (found_so or subject.state == DoorState.CLOSED):
        return replace(clause, subject=replace(subject, state=None))
    return replace(clause, subject=replace(subject, room=None)) if directions else clause
