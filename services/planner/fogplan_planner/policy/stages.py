"""The order in which a replan tries things, from the safest to the last resort."""

from fogplan_core.belief.purpose import TO_EXPERIMENT, TO_LOOK_AGAIN
from fogplan_core.belief.signs import EXPLORED, KNOWS_HAND, LOOKED_AGAIN, LOOKED_AT_WALLS
from fogplan_core.belief.slot import DEAD_END, DECIDE, RANK, RESPOND, STOPPED, Slot
from fogplan_core.frontier import frontier_score
from fogplan_core.goal.task import ACTED_ON
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import DROP, PICKUP
from fogplan_core.world.tables import ANY, EVERYTHING, GAMBLING, LOCK, OPENING, RETESTING, SPOILING
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.explore.candidates import find_candidates
from fogplan_planner.explore.experiments import FOOTING, PAIRS, SINGLES, experiment
from fogplan_planner.explore.visiting import (
    best_scored,
    leap,
    open_what_is_held,
    state_at,
    try_a_tool,
    visit,
    walk_to,
)
from fogplan_planner.policy.chores import (
    any_thing,
    call_it_explored,
    feel_the_hand,
    may_carry_something,
    wait_for_movers,
)
from fogplan_planner.policy.gate import keep_to_the_lookout
from fogplan_planner.policy.plans import adopt_route
from fogplan_planner.policy.risk import restrict, withheld_by_risks
from fogplan_planner.search.fields import relax
from fogplan_planner.search.problem import pose_problem
from fogplan_planner.search.pursuit import pursue
from fogplan_planner.search.workspace import NOT_YET, Workspace
from fogplan_planner.tracking.merge import CHANGED, NEW_WANTED, NEW_WAY, is_eager

(
    SEEK_EXPERIMENTS,
    PURSUE_OR_EXPLORE,
    WAIT_FOR_MOVERS,
    FEEL_THE_HAND,
    LOOK_FOR_WHAT_MOVED,
    TAKE_A_RISK,
    TAKE_A_SECOND_RISK,
    TAKE_A_THIRD_RISK,
    OPEN_CONTAINERS,
    OPEN_WHAT_IS_HELD,
    LEAP_INTO_FOG,
    CALL_IT_EXPLORED,
    TRY_A_TOOL,
    RETEST_FAILURES,
    EXPERIMENT,
    LOOK_AGAIN,
    EXPERIMENT_IN_PAIRS,
    GAMBLE,
    SEARCH_UNPRUNED,
    LOOK_AT_WALLS,
    STAGES,
) = range(21)

_PURSUING = sum(
    1 << stage
    for stage in (
        PURSUE_OR_EXPLORE,
        *range(TAKE_A_RISK, OPEN_WHAT_IS_HELD),
        RETEST_FAILURES,
        GAMBLE,
        SEARCH_UNPRUNED,
    )
)
_LOOKING = _PURSUING | 1 << LOOK_FOR_WHAT_MOVED | 1 << LOOK_AGAIN | 1 << LOOK_AT_WALLS
_SKIP = -1
_NOTHING_FOUND, _ROUTE, _CANDIDATES, _DECIDED = range(4)


@kernel
def begin_replan(slot: Slot) -> None:
    turn, task, state = slot.turn, slot.setting.task, slot.now.state
    turn.stage, turn.withheld, turn.restrictions = 0, withheld_by_risks(task, state.signs), NOT_YET
    turn.wary = slot.setting.world.has_movers or (task.fears_movers and not state.signs & task.calm)


@kernel
def replan(w: Workspace, slot: Slot, owner: int, scored: bool, scores_inline: bool) -> int:
    """Go through the stages until one has a plan, or wants scores. Returns the next phase."""
    turn = slot.turn
    w.budget, w.gave_up = slot.setting.budget - turn.spent, turn.gave_up
    outcome = _resume(w, slot, owner) if scored else _NOTHING_FOUND
    turn.stage += scored and outcome == _NOTHING_FOUND
    while outcome == _NOTHING_FOUND and turn.stage < STAGES and w.budget > 0 and not w.stop[0]:
        outcome = _run_stage(w, slot)
        if outcome == _CANDIDATES:
            turn.ranked, w.surveyed = True, owner
            for index in range(turn.candidate_count if scores_inline else 0):
                slot.scores[index] = frontier_score(slot.candidates[index])
            outcome = _resume(w, slot, owner) if scores_inline else outcome
        turn.stage += outcome == _NOTHING_FOUND
    turn.spent, turn.gave_up = slot.setting.budget - w.budget, w.gave_up
    if outcome == _ROUTE:
        adopt_route(w, slot)
        return RESPOND
    if outcome == _NOTHING_FOUND:
        return STOPPED if w.stop[0] else DEAD_END
    return RANK if outcome == _CANDIDATES else RESPOND if turn.stage == WAIT_FOR_MOVERS else DECIDE


@kernel
def _run_stage(w: Workspace, slot: Slot) -> int:
    turn, stage = slot.turn, slot.turn.stage
    permits = _enter_stage(slot)
    if permits == _SKIP:
        return _NOTHING_FOUND
    turn.permits = permits
    _pose(w, slot)
    is_news = w.restrictions != turn.restrictions
    if not is_news and (TAKE_A_RISK <= stage <= TAKE_A_THIRD_RISK or stage == GAMBLE):
        return _NOTHING_FOUND
    if not relax(w, NOT_YET):
        return _NOTHING_FOUND
    if _PURSUING >> stage & 1:
        turn.restrictions = w.restrictions
        w.hurried = stage < GAMBLE and _has_been_stuck(slot)
        if (is_news or stage != OPEN_CONTAINERS) and pursue(w, slot.now):
            return _ROUTE
        w.hurried = False
    if not _LOOKING >> stage & 1:
        return _do_chore(w, slot)
    containers = _PURSUING >> stage & 1 != 0 and permits & OPENING != 0
    containers = containers and (stage >= OPEN_CONTAINERS or any_thing(w, LOCK))
    return _CANDIDATES if w.budget > 0 and find_candidates(w, slot, containers) else _NOTHING_FOUND


@kernel
def _has_been_stuck(slot: Slot) -> bool:
    """The old plan was a last resort, and has shown nothing new."""
    turn = slot.turn
    no_news = not turn.diverged and not turn.news & (CHANGED | NEW_WANTED | NEW_WAY)
    return no_news and slot.now.state.aim.purpose in (TO_EXPERIMENT, TO_LOOK_AGAIN)


@kernel
def _pose(w: Workspace, slot: Slot) -> None:
    pose_problem(w, slot)
    restrict(w, slot, slot.turn.permits)
    w.loose = slot.turn.stage == SEARCH_UNPRUNED


@kernel
def _enter_stage(slot: Slot) -> int:
    """The stage's permits, or _SKIP if it has nothing to offer. A look round makes the map stale."""
    turn, state, setting, stage = slot.turn, slot.now.state, slot.setting, slot.turn.stage
    first, curious = EVERYTHING & ~turn.withheld, setting.world.is_curious
    if stage == SEEK_EXPERIMENTS:
        permits = first if setting.task.complete else EVERYTHING
        return permits if is_eager(setting) and turn.monitors else _SKIP
    if stage == PURSUE_OR_EXPLORE or (stage == WAIT_FOR_MOVERS and turn.wary):
        return first
    if (
        stage == FEEL_THE_HAND
        and slot.seen.hand == ANY
        and not state.signs & KNOWS_HAND
        and state.hand == NOTHING
    ):
        return first if setting.world.numbers[DROP] != ANY and may_carry_something(slot) else _SKIP
    if stage == LOOK_FOR_WHAT_MOVED and state.changed_at > state.stale_before:
        state.stale_before, state.signs = state.changed_at, state.signs & ~(LOOKED_AGAIN | LOOKED_AT_WALLS)
        return first
    if TAKE_A_RISK <= stage <= TAKE_A_THIRD_RISK:
        for index in range(stage - TAKE_A_RISK + 1):
            first |= setting.task.order[index]
        return first if turn.withheld & setting.task.order[stage - TAKE_A_RISK] else _SKIP
    if stage in (LOOK_AGAIN, LOOK_AT_WALLS):
        sign = LOOKED_AGAIN if stage == LOOK_AGAIN else LOOKED_AT_WALLS
        if state.signs & sign or (
            setting.experiment and not setting.task.complete and not state.signs & EXPLORED
        ):
            return _SKIP
        state.stale_before, state.signs = state.step, state.signs | sign
        return EVERYTHING
    if stage == RETEST_FAILURES:
        return EVERYTHING | RETESTING if len(setting.notes) else _SKIP
    if stage in (EXPERIMENT, EXPERIMENT_IN_PAIRS):
        return EVERYTHING if curious and turn.monitors else _SKIP
    if stage >= GAMBLE:
        return EVERYTHING | GAMBLING | (SPOILING | RETESTING) * (stage == SEARCH_UNPRUNED)
    return EVERYTHING if stage >= OPEN_CONTAINERS else _SKIP


@kernel
def _do_chore(w: Workspace, slot: Slot) -> int:
    stage = slot.turn.stage
    if stage == WAIT_FOR_MOVERS:
        return _DECIDED if wait_for_movers(w, slot) else _NOTHING_FOUND
    if stage == CALL_IT_EXPLORED:
        return _DECIDED if call_it_explored(w, slot) else _NOTHING_FOUND
    if stage == FEEL_THE_HAND:
        found = feel_the_hand(w)
    elif stage == OPEN_WHAT_IS_HELD:
        found = open_what_is_held(w)
    elif stage == LEAP_INTO_FOG:
        found = leap(w)
    elif stage == TRY_A_TOOL:
        found = not slot.turn.gambles and try_a_tool(w, slot.now)
    else:
        found = experiment(w, slot, _curiosity(slot))
        # What a toggle, a bump or a step does may be out of sight.
        if found and w.errand.clauses[0].looks == ACTED_ON and w.errand.clauses[0].actions != 1 << PICKUP:
            slot.now.state.signs &= ~LOOKED_AGAIN
    return _ROUTE if found else _NOTHING_FOUND


@kernel
def _curiosity(slot: Slot) -> int:
    """With a goal, only ground that may be a short cut is tried before the goal is."""
    if slot.turn.stage != SEEK_EXPERIMENTS:
        return PAIRS if slot.turn.stage == EXPERIMENT_IN_PAIRS else SINGLES
    return FOOTING if slot.setting.task.complete else PAIRS if slot.now.state.signs & EXPLORED else SINGLES


@kernel
def _resume(w: Workspace, slot: Slot, owner: int) -> int:
    """Plan for the best of the scored candidates. The problem is posed again if others have been since."""
    keep_to_the_lookout(slot)
    if w.surveyed != owner:
        budget, best = w.budget, best_scored(slot, 0)
        _pose(w, slot)
        w.budget = slot.setting.budget
        relax(w, state_at(w, slot.candidates[best]))
        if not w.loose and walk_to(w, slot, best):
            w.budget = budget
            return _ROUTE
        w.budget = slot.setting.budget
        relax(w, NOT_YET)
        w.budget = budget
    return _ROUTE if visit(w, slot) else _NOTHING_FOUND
