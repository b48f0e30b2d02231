"""The ways to find a plan. The fallback order says when each is tried, and what it is permitted.

A strategy reads its permits from `slot.step_state.permits`, and returns one of the outcomes below.
"""

from fogplan_core.belief.records import pose_of
from fogplan_core.engine.slot import mover_traits
from fogplan_core.goal.algebra import ALL
from fogplan_core.goal.purpose import TO_EXPERIMENT, TO_LOOK_AGAIN
from fogplan_core.goal.task import ACTED_ON, CLAUSE_BITS, NEAREST, PUT, due_of, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import DROP, PICKUP
from fogplan_core.world.episode_flags import EXPLORED, LOOKED_AGAIN, LOOKED_AT_WALLS
from fogplan_core.world.grid import AUXILIARY_SUBJECT, SEEN, traits_of
from fogplan_core.world.tables import LOCK, MAY_BE_IRREVERSIBLE, OPENING
from fogplan_planner.explore.candidates import find_candidates
from fogplan_planner.explore.experiments import PAIRS, SINGLES, WALKABILITY, experiment
from fogplan_planner.explore.fog import doubts_all_were_found
from fogplan_planner.explore.records import Experiments, Explorer
from fogplan_planner.explore.visiting import open_what_is_held, plan_move_into_fog, try_a_tool
from fogplan_planner.policy.irreversible import plan_to_collect, pursue_with_lookahead
from fogplan_planner.policy.plans import wait
from fogplan_planner.policy.rejoining import find_first_leg, rejoin
from fogplan_planner.policy.risk import restrict
from fogplan_planner.search.fields import relax
from fogplan_planner.search.problem import load_problem, load_window
from fogplan_planner.search.records import ABSENT, Problem, Relaxation, Solver
from fogplan_planner.search.solving import begin_auxiliary_goal, solve_auxiliary_goal
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.merge import CHANGED, NEW_WANTED, NEW_WAY
from fogplan_planner.tracking.progress import close_count
from fogplan_planner.workspace import Workspace

(
    NOT_FOUND,
    FOUND_ROUTE,  # it is in the workspace
    FOUND_CANDIDATES,  # they are in the slot, and need scores
    WROTE_PLAN,  # the plan is in the slot
    CHANGED_GOAL,  # the goal's progress or meaning has changed, so the decision begins again
) = range(5)


@kernel
def set_up_search(problem: Problem, slot: Slot, permits: int) -> None:
    """Copy the belief into the workspace, and mark what the permits rule out."""
    load_window(problem, slot, slot.step_state.window or MAX_MAP_SIDE)
    restrict(problem, slot, permits, False)
    problem.exhaustive = slot.step_state.complete_search


@kernel
def _set_up_and_relax(relaxation: Relaxation, slot: Slot) -> bool:
    """False if the node budget runs out."""
    set_up_search(relaxation.problem, slot, slot.step_state.permits)
    return relax(relaxation, ABSENT)


@kernel
def pursue_goal(solver: Solver, slot: Slot) -> bool:
    """Search for the goal. A plan that meets all of it may always be irreversible.

    Callers therefore set the problem up with MAY_BE_IRREVERSIBLE, and the search bars such rules again.
    """
    slot.step_state.restrictions = solver.problem.restrictions
    solver.reduced_budget = _is_stuck(slot)
    found = pursue_with_lookahead(solver, slot)
    solver.reduced_budget = False
    return found


@kernel
def _is_stuck(slot: Slot) -> bool:
    """Whether the old plan was a last resort, and has shown nothing new."""
    nothing_new = not slot.step_state.diverged and not slot.step_state.merge_flags & (
        CHANGED | NEW_WANTED | NEW_WAY
    )
    return nothing_new and slot.now.state.plan_header.purpose in (TO_EXPERIMENT, TO_LOOK_AGAIN)


@kernel
def _list_candidates(explorer: Explorer, slot: Slot, containers: bool) -> int:
    return (
        FOUND_CANDIDATES
        if explorer.problem.budget > 0 and find_candidates(explorer, slot, containers)
        else NOT_FOUND
    )


@kernel
def _pursue_then_explore(w: Workspace, slot: Slot, containers: bool) -> int:
    problem = w.problem
    if pursue_goal(w.solver, slot):
        return FOUND_ROUTE
    if problem.world.flags & problem.barred_flags:
        relax(w.relaxation, ABSENT)
    return _list_candidates(w.explorer, slot, containers and problem.permits & OPENING != 0)


@kernel
def _has_thing(problem: Problem, traits: int) -> bool:
    """Whether anything on the map has one of the traits."""
    found = False
    for index in range(problem.thing_count):
        found |= traits_of(problem.world, problem.cells[problem.things[index]]) & traits != 0
    return found


@kernel
def resume_plan(w: Workspace, slot: Slot) -> int:
    """Keep the cached plan. The search is not optimal, so another might find a much longer one."""
    start = pose_of(slot.before)
    if start == pose_of(slot.now):
        return WROTE_PLAN
    set_up_search(w.problem, slot, slot.step_state.permits | MAY_BE_IRREVERSIBLE)
    find_first_leg(w.problem, slot, start, w.first_leg)
    # After a step, the walk must be shorter. Otherwise many steps could lead past a better plan unnoticed.
    return WROTE_PLAN if rejoin(w.search, slot, w.first_leg, w.first_leg.moves - 1) else NOT_FOUND


@kernel
def explore_nearby(w: Workspace, slot: Slot) -> int:
    """List the places to explore in a window around the agent, which doubles until one is well inside it."""
    step_state, state, reach = slot.step_state, slot.now.state, TUNING.window_reach
    while 2 * reach < max(state.width, state.height):
        step_state.window = reach + max(state.sight, state.sight_ahead)
        if not _set_up_and_relax(w.relaxation, slot):
            break
        containers = _has_thing(w.problem, LOCK) and step_state.permits & OPENING != 0
        outcome = _list_candidates(w.explorer, slot, containers)
        if outcome == FOUND_CANDIDATES and 2 * slot.candidates[0].distance <= reach:
            return outcome
        reach *= 2
    return NOT_FOUND


@kernel
def pursue_or_explore(w: Workspace, slot: Slot) -> int:
    """Plan for the goal, or else list the places to explore. Containers are among them if a lock is known."""
    set_up_search(w.problem, slot, slot.step_state.permits | MAY_BE_IRREVERSIBLE)
    return _pursue_then_explore(w, slot, _has_thing(w.problem, LOCK))


@kernel
def collect_on_this_side(w: Workspace, slot: Slot) -> int:
    """Collect what may be needed beyond an irreversible step, if that step leads to unseen cells."""
    set_up_search(w.problem, slot, slot.step_state.permits | MAY_BE_IRREVERSIBLE)
    leads_on = relax(w.relaxation, ABSENT) and (
        w.relaxation.fog_move_pose != ABSENT or _list_candidates(w.explorer, slot, False) == FOUND_CANDIDATES
    )
    return FOUND_ROUTE if leads_on and plan_to_collect(w.solver, slot) else NOT_FOUND


@kernel
def retry_if_freer(w: Workspace, slot: Slot) -> int:
    """As `pursue_or_explore`, unless these permits rule out just what the last ones did."""
    problem = w.problem
    set_up_search(problem, slot, slot.step_state.permits | MAY_BE_IRREVERSIBLE)
    if problem.restrictions == slot.step_state.restrictions:
        return NOT_FOUND
    return _pursue_then_explore(w, slot, _has_thing(problem, LOCK))


@kernel
def _search_completely(solver: Solver, slot: Slot) -> bool:
    slot.step_state.complete_search = True
    set_up_search(solver.problem, slot, slot.step_state.permits)
    return pursue_with_lookahead(solver, slot)


@kernel
def repeat_search_completely(solver: Solver, slot: Slot) -> bool:
    """Repeat the last search for the goal without pruning, if it may have missed a plan."""
    step_state = slot.step_state
    if not step_state.inconclusive or solver.gave_up:
        return False
    step_state.permits = step_state.searched_permits
    return _search_completely(solver, slot)


@kernel
def search_and_explore_completely(w: Workspace, slot: Slot) -> int:
    """Search without pruning for the goal, and then for any place to explore."""
    if _search_completely(w.solver, slot):
        return FOUND_ROUTE
    return NOT_FOUND if w.solver.gave_up else _list_candidates(w.explorer, slot, True)


@kernel
def open_containers(w: Workspace, slot: Slot) -> int:
    return _list_candidates(w.explorer, slot, True) if _set_up_and_relax(w.relaxation, slot) else NOT_FOUND


@kernel
def open_held_container(w: Workspace, slot: Slot) -> int:
    return FOUND_ROUTE if _set_up_and_relax(w.relaxation, slot) and open_what_is_held(w.solver) else NOT_FOUND


@kernel
def move_into_fog(w: Workspace, slot: Slot) -> int:
    """Slide, stride, jump or push where the outcome depends on an unseen cell."""
    return (
        FOUND_ROUTE if _set_up_and_relax(w.relaxation, slot) and plan_move_into_fog(w.solver) else NOT_FOUND
    )


@kernel
def try_other_tools(w: Workspace, slot: Slot) -> int:
    return (
        FOUND_ROUTE if _set_up_and_relax(w.relaxation, slot) and try_a_tool(w.solver, slot.now) else NOT_FOUND
    )


@kernel
def retest_failures(w: Workspace, slot: Slot) -> int:
    solver = w.solver
    set_up_search(w.problem, slot, slot.step_state.permits | MAY_BE_IRREVERSIBLE)
    outcome = _pursue_then_explore(w, slot, not solver.gave_up)
    return (
        FOUND_ROUTE if outcome == NOT_FOUND and not solver.gave_up and plan_move_into_fog(solver) else outcome
    )


@kernel
def wait_for_movers(w: Workspace, slot: Slot) -> int:
    """Wait while something in view may move away. If it stays through a turn, it can be lifted instead."""
    problem = w.problem
    state, movers = slot.now.state, mover_traits(slot.setting.task, slot.now.state.episode_flags)
    load_problem(problem, slot)
    for index in range(problem.thing_count):
        cell = slot.now.grid.cells[problem.things[index]]
        if traits_of(problem.world, cell) & movers and cell >> SEEN == state.step + 1:
            wait(slot)
            return WROTE_PLAN
    # A mover on the map that is out of view is taken to have stopped, so later rows may plan to lift it.
    slot.step_state.movers_expected = not _has_thing(problem, movers)
    return NOT_FOUND


@kernel
def test_hidden_hand(w: Workspace, slot: Slot) -> int:
    """Drop onto an empty cell, which shows whether a hand that the view hides was full from the start."""
    problem = w.problem
    if not _set_up_and_relax(w.relaxation, slot):
        return NOT_FOUND
    clause = begin_auxiliary_goal(problem, w.solver.auxiliary_goal, 1 << DROP, PUT, TO_EXPERIMENT)
    clause.carried, clause.target, problem.start.hand = (
        clause.subject,
        0,
        problem.world.stand_in | AUXILIARY_SUBJECT,
    )
    return FOUND_ROUTE if solve_auxiliary_goal(w.solver) else NOT_FOUND


@kernel
def _revisit(explorer: Explorer, slot: Slot, stale_before: int, episode_flags: int) -> int:
    """Treat the cells last seen before a step as unseen, and explore them."""
    slot.now.state.stale_before, slot.now.state.episode_flags = stale_before, episode_flags
    return (
        _list_candidates(explorer, slot, False) if _set_up_and_relax(explorer.relaxation, slot) else NOT_FOUND
    )


@kernel
def revisit_ground(w: Workspace, slot: Slot) -> int:
    return _revisit(w.explorer, slot, slot.now.state.step, slot.now.state.episode_flags | LOOKED_AGAIN)


@kernel
def revisit_walls(w: Workspace, slot: Slot) -> int:
    return _revisit(w.explorer, slot, slot.now.state.step, slot.now.state.episode_flags | LOOKED_AT_WALLS)


@kernel
def assume_fully_explored(w: Workspace, slot: Slot) -> int:
    """With nothing left to explore, take "nearest" and "all" to be about the things that are known.

    The goal's last clause is not taken to be met while unseen cells may hold more of its subject.
    """
    problem = w.problem
    load_problem(problem, slot)
    state, task = slot.now.state, problem.task
    is_news, state.episode_flags = not state.episode_flags & EXPLORED, state.episode_flags | EXPLORED
    due, places, known = due_of(task, state.progress), 0, tags_of(task, problem.start.hand)
    for thing in range(problem.thing_count):
        known |= tags_of(task, problem.cells[problem.things[thing]])
    for index in range(task.clause_count):
        clause = task.clauses[index]
        places |= task.places[2 * index] | task.places[2 * index + 1]
        progress = state.progress & CLAUSE_BITS | clause.group
        has_all_known = due >> index & 1 and clause.count == ALL and not known & clause.subject
        if has_all_known and not (progress == task.all_clauses and doubts_all_were_found(slot)):
            close_count(slot, progress)
            slot.step_state.progressed = True
            return CHANGED_GOAL
    return CHANGED_GOAL if is_news and (places & NEAREST != 0 or not task.all_clauses) else NOT_FOUND


@kernel
def _experiment(experiments: Experiments, slot: Slot, scope: int) -> int:
    if not (_set_up_and_relax(experiments.relaxation, slot) and experiment(experiments, slot, scope)):
        return NOT_FOUND
    # What a toggle, a bump or a step does may be out of sight, so the map is worth revisiting after it.
    clause = experiments.solver.auxiliary_goal.clauses[0]
    if clause.predicate_kind == ACTED_ON and clause.actions != 1 << PICKUP:
        slot.now.state.episode_flags &= ~LOOKED_AGAIN
    return FOUND_ROUTE


@kernel
def try_unknown_ground(w: Workspace, slot: Slot) -> int:
    return _experiment(w.experiments, slot, WALKABILITY)


@kernel
def experiment_singly(w: Workspace, slot: Slot) -> int:
    return _experiment(w.experiments, slot, SINGLES)


@kernel
def experiment_in_pairs(w: Workspace, slot: Slot) -> int:
    return _experiment(w.experiments, slot, PAIRS)


@kernel
def experiment_freely(w: Workspace, slot: Slot) -> int:
    """On single things while there is more to explore, and then on pairs too."""
    return _experiment(w.experiments, slot, PAIRS if slot.now.state.episode_flags & EXPLORED else SINGLES)
