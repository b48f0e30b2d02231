"""Chooses the abstention, and words its reason, when no plan is found."""

import numpy as np

from fogplan_core.belief import Belief
from fogplan_core.belief.evidence import is_falsified
from fogplan_core.goal import Verb
from fogplan_core.goal.algebra import word_for
from fogplan_core.goal.task import due_of
from fogplan_core.planning import Abstention
from fogplan_core.world.actions import DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.episode_flags import MOVED_BLIND
from fogplan_core.world.tables import LOCK, UNDESCRIBED
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.slot import PlannerBatch

_FAILURES = {
    LEFT: "allowed no left turn",
    RIGHT: "allowed no right turn",
    FORWARD: "could not be entered",
    PICKUP: "could not be lifted",
    DROP: "took no drop",
    TOGGLE: "did not open",
}
_MAX_NAMED = 3
_WAYS_ON = "describe it in a World, or pass experiment=True"
_BLIND_CHOICE = (
    "blind-choice: unlocking uses the key up, there are more locks than keys, and none shows what it hides"
)


def explain_abstention(batch: PlannerBatch, index: int) -> tuple[Abstention, str]:
    """The abstention and its reason, for a slot in which every fallback has failed."""
    belief, compiled_context = batch.belief(index), batch.compiled_contexts[index]
    compiled_world, blocks = (
        compiled_context.compiled_world,
        _failing_transitions(belief, compiled_context.compiled_world),
    )
    if belief.plan.failed_budget:
        return Abstention.BUDGET_SPENT, f"budget spent: no plan within {belief.plan.failed_budget} nodes"
    if belief.watchdog.stalled:
        cause = f"{belief.watchdog.replans} plans in a row led to nothing new, around {belief.pose[:2]}"
        relocks = [f"the door at {cell} locks again" for cell in belief.ledger.relocking]
        return Abstention.BLOCKED, "blocked: " + _listed([cause, *relocks, *blocks])
    if not belief.goal.stages:
        return Abstention.NO_GOAL, "no goal: none is known, and no experiment is left to make"
    if belief.plan.risked or (blocks and not belief.destroyed):
        return Abstention.BLOCKED, "blocked: " + _listed([_BLIND_CHOICE] * bool(belief.plan.risked) + blocks)

    step_state = batch.slots[index].step_state
    due = due_of(compiled_context.goal.task, belief.progress)
    causes = [f"the {compiled_world.legend.name(belief.destroyed)} was destroyed"] if belief.destroyed else []
    causes += _unmet_subjects(belief, due, step_state.tags_found)
    if compiled_world.tables.is_dynamic and (left := belief.world.declared.max_steps - belief.step) > 0:
        causes.append(f"{left} steps are left")
    locks = [
        f"the {compiled_world.legend.name(belief.chart.at(*cell))} at {cell} stays locked"
        for cell in _cells_with(belief, compiled_world, LOCK)
    ]
    doubts = [] if belief.destroyed else _doubts(belief, compiled_world, due, step_state.may_reach_fog)
    details = "; ".join(filter(None, map(_listed, (doubts, causes, blocks, locks))))
    return (
        (Abstention.BLOCKED, f"blocked: {details}")
        if doubts
        else (Abstention.UNSOLVABLE, f"unsolvable: {details}")
    )


def _cells_with(belief: Belief, compiled_world: CompiledWorld, traits: int) -> list[tuple[int, int]]:
    chart = belief.chart
    cells = np.argwhere(np.array(compiled_world.tables.traits)[chart.tiles] & traits)
    return [(i + chart.left, j + chart.top) for i, j in cells.tolist()]


def _unmet_subjects(belief: Belief, due: int, found: int) -> list[str]:
    """For each clause that is due, whether its things were not found or cannot be reached."""
    causes = []
    for index, clause in enumerate(belief.goal.clauses):
        for tag, thing in enumerate((clause.subject, clause.partner), 2 * index):
            if thing is not None and due >> index & 1:
                name = "matching object" if clause.verb == Verb.MATCH else thing
                other = "other " * (clause.count != 1)
                seen = (
                    f"no way to {word_for(clause.verb)} the {name}"
                    if found >> tag & 1
                    else f"no {other}{name} was found"
                )
                causes.append("no way to what wins" if clause.verb == Verb.WIN else seen)
    return causes


def _failing_transitions(belief: Belief, compiled_world: CompiledWorld) -> list[str]:
    """A phrase for each action that keeps failing on a cell."""
    chart, ledger, blocks = belief.chart, belief.ledger, []
    for x, y, action in dict.fromkeys(
        each[:3] for each in ledger.trials if is_falsified(ledger, belief.world, each)
    ):
        tools = sum(tried[:2] == (x, y) for tried in chart.tried_keys) if action == TOGGLE else 0
        tries = sum(trial.failures for trial in ledger.trials if trial[:3] == (x, y, action)) + max(
            tools - 1, 0
        )
        name, failure = compiled_world.legend.name(chart.at(x, y)), _FAILURES.get(action, "failed")
        if chart.at(x, y) == UNSEEN and action == DROP:
            blocks.append(f"the unseen cell at {x, y} was not free")
        else:
            blocks.append(f"the {name} at {x, y} {failure} in {tries} tries")
    return blocks


def _doubts(belief: Belief, compiled_world: CompiledWorld, due: int, reaches_fog: bool) -> list[str]:
    """Why a way may exist although none was found."""
    clauses = [clause for index, clause in enumerate(belief.goal.clauses) if due >> index & 1 or not due]
    by_origin = any(
        thing.has_place for clause in clauses for thing in (clause.subject, clause.partner) if thing
    )
    unknown = sorted(
        {
            compiled_world.legend.name(belief.chart.at(*cell))
            for cell in _cells_with(belief, compiled_world, UNDESCRIBED)
        }
    )
    doubts = {
        "the agent is lost, or a new episode began without reset()": belief.shelved is not None,
        "it has moved through unseen cells, so its map may be wrong": belief.episode_flags & MOVED_BLIND,
        "things have moved, so it cannot tell which one is meant": by_origin and belief.changed_at > 0,
        "it cannot tell which object matches": any(clause.verb == Verb.MATCH for clause in clauses),
        "it cannot tell whether it has found them all": any(not clause.count for clause in clauses),
        "a way may lead through cells that it has found no means to see": reaches_fog,
        f"it does not know what the {_listed(unknown)} does: {_WAYS_ON}": unknown,
    }
    return [doubt for doubt, holds in doubts.items() if holds]


def _listed(parts: list[str]) -> str:
    more = len(parts) - _MAX_NAMED
    return "; ".join(parts[:_MAX_NAMED]) + (f"; and {more} more" if more > 0 else "")
