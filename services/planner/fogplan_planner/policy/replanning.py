"""The loop that runs the fallback order."""

from collections.abc import Callable, Sequence

from fogplan_core.engine.phases import RANK
from fogplan_core.frontier import frontier_score
from fogplan_core.kernel import kernel
from fogplan_core.world.tables import MAY_BE_IRREVERSIBLE, RISK_PERMITS
from fogplan_planner.explore.visiting import best_scored, pose_at, visit, walk_to
from fogplan_planner.phases import DEAD_END, DECIDE, RESPOND, STOPPED
from fogplan_planner.policy.fallbacks import FALLBACKS, Fallback
from fogplan_planner.policy.gate import keep_previous_viewpoint
from fogplan_planner.policy.plans import adopt_route
from fogplan_planner.policy.risk import withheld_by_risks
from fogplan_planner.policy.strategies import (
    CHANGED_GOAL,
    FOUND_CANDIDATES,
    FOUND_ROUTE,
    NOT_FOUND,
    repeat_search_completely,
    set_up_search,
)
from fogplan_planner.search.fields import relax
from fogplan_planner.search.records import ABSENT, Solver
from fogplan_planner.slot import Slot
from fogplan_planner.workspace import Workspace

_ROWS = len(FALLBACKS)
_PROCEED = -1  # in place of an outcome: the row's strategy is to be tried


@kernel
def begin_replan(slot: Slot) -> None:
    step_state, task, state = slot.step_state, slot.setting.task, slot.now.state
    step_state.fallback, step_state.withheld, step_state.restrictions = (
        0,
        withheld_by_risks(task, state.episode_flags),
        ABSENT,
    )
    step_state.inconclusive = False
    step_state.movers_expected = slot.setting.world.has_movers or (
        task.assumes_movers and not state.episode_flags & task.flags_ruling_out_movers
    )


@kernel
def replan(w: Workspace, slot: Slot, owner: int, scored: bool, scores_inline: bool) -> int:
    """Try the fallbacks in order until one has a plan, or needs the ranker. Returns the next phase.

    `scored` says that the ranker has answered, so the current row goes on. With `scores_inline`, the
    frontier score stands in for the ranker. `owner` is one plus the slot's index.
    """
    problem, solver = w.problem, w.solver
    step_state, outcome = slot.step_state, NOT_FOUND
    problem.budget, solver.gave_up = slot.setting.budget - step_state.spent, step_state.gave_up
    while (
        outcome == NOT_FOUND
        and step_state.fallback < _ROWS
        and (scored or (problem.budget > 0 and not problem.stop[0]))
    ):
        if not scored:
            outcome = _try_row(w, slot, step_state.fallback)
        if outcome == FOUND_CANDIDATES:
            step_state.ranked, problem.loaded_slot, scored = True, owner, scores_inline
            if scores_inline:
                for index in range(slot.candidate_count):
                    slot.scores[index] = frontier_score(slot.candidates[index])
        if scored:
            outcome, scored = _visit_best(solver, slot, owner), False
        step_state.fallback += outcome == NOT_FOUND
    step_state.spent, step_state.gave_up = slot.setting.budget - problem.budget, solver.gave_up
    if outcome == NOT_FOUND:
        return STOPPED if problem.stop[0] else DEAD_END
    if outcome == FOUND_ROUTE:
        adopt_route(w.search, slot)
    return RANK if outcome == FOUND_CANDIDATES else DECIDE if outcome == CHANGED_GOAL else RESPOND


@kernel
def _begin_row(solver: Solver, slot: Slot, risks: int, allows: int, after_complete_search: bool) -> int:
    """Grant a row's permits and return _PROCEED, unless the complete search before it decides its outcome."""
    step_state = slot.step_state
    step_state.window = 0
    if after_complete_search and repeat_search_completely(solver, slot):
        return FOUND_ROUTE
    if after_complete_search and (solver.gave_up or solver.problem.budget <= 0):
        return NOT_FOUND
    if solver.gave_up:
        # A plan may exist that the budget did not reach, so nothing is done that could destroy it.
        risks, allows = 0, allows & ~MAY_BE_IRREVERSIBLE
    step_state.permits, step_state.complete_search = RISK_PERMITS & ~step_state.withheld | allows, False
    for index in range(risks):
        step_state.permits |= slot.setting.task.order[index]
    return _PROCEED


def _as_kernel(rows: Sequence[Fallback]) -> Callable[[Workspace, Slot, int], int]:
    """A kernel that tries the row with a given index. Compiled code cannot look a function up in a table."""
    half = len(rows) // 2
    if half:
        earlier, later = _as_kernel(rows[:half]), _as_kernel(rows[half:])

        @kernel
        def choose(w: Workspace, slot: Slot, index: int) -> int:
            return earlier(w, slot, index) if index < half else later(w, slot, index - half)

        return choose
    _, when, strategy, risks, allows, after_complete_search = rows[0]

    @kernel
    def try_one(w: Workspace, slot: Slot, index: int) -> int:
        outcome = (
            _begin_row(w.solver, slot, risks, allows, after_complete_search) if when(slot) else NOT_FOUND
        )
        return strategy(w, slot) if outcome == _PROCEED else outcome

    return try_one


_try_row = _as_kernel(FALLBACKS)


@kernel
def _visit_best(solver: Solver, slot: Slot, owner: int) -> int:
    """Plan for the best scored candidate.

    If another slot has used the workspace since, the search is set up again. That work was charged before
    the ranker was called, and is not charged twice, so that an action does not depend on its batch.
    """
    problem = solver.problem
    keep_previous_viewpoint(slot)
    if problem.loaded_slot != owner:
        budget, best = problem.budget, best_scored(slot, 0)
        set_up_search(problem, slot, slot.step_state.permits)
        problem.budget = slot.setting.budget
        relax(solver.relaxation, pose_at(problem, slot.candidates[best]))
        if not problem.exhaustive and walk_to(solver.search, slot, best):
            problem.budget = budget
            return FOUND_ROUTE
        problem.budget = slot.setting.budget
        relax(solver.relaxation, ABSENT)
        problem.budget = budget
    return FOUND_ROUTE if visit(solver, slot) else NOT_FOUND
