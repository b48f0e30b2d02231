"""Runs the hierarchical planner's levels, and writes their outcome into the plan and the result."""

import math

from fogplan_core.goal.purpose import TO_COLLECT, TO_EXPLORE, TO_USE, TO_WAIT
from fogplan_core.kernel import kernel
from fogplan_core.planning import ReplanCause
from fogplan_core.record import Record
from fogplan_core.world.actions import DONE, FORWARD
from fogplan_core.world.grid import NOWHERE, front_of, place_of
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.domain import FREE
from fogplan_planner.hierarchy.lookahead.field import FINISH, WAIT, WALL, fill_field
from fogplan_planner.hierarchy.lookahead.rollouts import (
    CHOICES,
    Lookahead,
    best_candidate,
    load_skirmish,
    price_choices,
)
from fogplan_planner.hierarchy.lookahead.skirmish import actor_towards, is_possible
from fogplan_planner.hierarchy.motives import (
    NO_MOTIVE,
    TO_EVADE,
    TO_FIGHT,
    TO_GET_THROUGH,
    TO_SEARCH,
    TO_WALL_OFF,
)
from fogplan_planner.hierarchy.routes import CLEAR, Routes, begin_routes, next_pose
from fogplan_planner.hierarchy.selection import Selection, select_target
from fogplan_planner.hierarchy.target import Target, commitment_for, is_wait
from fogplan_planner.hierarchy.terrain import Terrain, moved, step_ahead, survey
from fogplan_planner.hierarchy.tuning import TUNING
from fogplan_planner.policy.plans import clear_plan, put_first
from fogplan_planner.results import INLINE_PLAN, MAX_MOTIVES, Result
from fogplan_planner.slot import SOLVED, Slot

_EXHAUSTED = int(ReplanCause.EXHAUSTED)


class Adviser(Record):
    """The scratch memory of one thread."""

    terrain: Terrain
    selection: Selection
    lookahead: Lookahead
    motive_count: int
    lacks_heading: bool  # no observation gives it, and the agent has not moved yet


@kernel
def advise(adviser: Adviser, slot: Slot, result: Result, ongoing: int) -> None:
    """Plan anew. `ongoing` is the durative operator that the agent is in the middle of, or ANY."""
    terrain, selection, lookahead, state = (
        adviser.terrain,
        adviser.selection,
        adviser.lookahead,
        slot.now.state,
    )
    target, routes = selection.target, selection.routes
    survey(terrain, slot)
    select_target(selection, terrain, slot)
    if adviser.lacks_heading:
        _face_any_way(terrain, routes, target)
    if ongoing != ANY:
        target.pose, target.operator, target.means, target.end = (
            terrain.state.pose,
            ongoing,
            NO_MOTIVE,
            ongoing,
        )
    else:
        state.commitment = commitment_for(target.end)
    planned = choice = _write_route(adviser, slot)
    is_threatened = load_skirmish(lookahead, terrain, slot, target)
    if is_threatened and ongoing == ANY and state.delay < TUNING.delay_weight * TUNING.longest_delay:
        choice = lookahead.candidates[best_candidate(lookahead, terrain, routes, target, planned)].first
    if choice == planned:
        is_turn = (
            choice < CLEAR
            and moved(terrain, terrain.tiles, terrain.state.pose, choice) >> 2 == terrain.state.pose >> 2
        )
        state.delay = max(state.delay - (not is_turn), 0) if is_threatened and choice != FINISH else 0
    else:
        state.delay, state.plan_header.length = state.delay + TUNING.delay_weight, 0
        put_first(slot, _primitive_of(adviser, choice))
    _write_motives(adviser, result, choice, planned)
    slot.step_state.spent, slot.step_state.cause, slot.step_state.mdp_status = (
        routes.expanded,
        _EXHAUSTED,
        SOLVED,
    )
    if slot.setting.costs:
        _write_costs(adviser, slot, choice)


@kernel
def _face_any_way(terrain: Terrain, routes: Routes, target: Target) -> None:
    """Make a compass move the target, since that settles the heading."""
    begin_routes(routes, terrain)
    next_pose(routes, terrain)
    pose = next_pose(routes, terrain)
    target.pose = terrain.state.pose if pose == NOWHERE else pose
    target.operator, target.means, target.end = ANY, NO_MOTIVE, TO_SEARCH


@kernel
def _primitive_of(adviser: Adviser, choice: int) -> int:
    """The action that a choice stands for, at the agent's own pose."""
    terrain, domain = adviser.terrain, adviser.terrain.domain
    tile = terrain.tiles[front_of(terrain.state.pose, terrain.height)]
    if choice < CLEAR:
        return choice
    if choice == FINISH:
        return _action_of(terrain, adviser.selection.target.operator, terrain.state.pose)
    operator = ANY if choice == WAIT else domain.kinds[tile].wall if choice == WALL else terrain.clearer[tile]
    return _action_of(terrain, operator, terrain.state.pose)


@kernel
def _action_of(terrain: Terrain, operator: int, pose: int) -> int:
    """An operator's primitive; for ANY, the idle one."""
    world = terrain.world
    if operator == ANY:
        return DONE if world.numbers[DONE] != ANY else world.primitives[world.idle]
    action = terrain.domain.operators[operator].action
    return step_ahead(world, pose & 3) if action == FORWARD else action


@kernel
def _write_route(adviser: Adviser, slot: Slot) -> int:
    """Make the route to the target the slot's plan, as far as a result holds it. Returns its first choice."""
    terrain, target, routes = adviser.terrain, adviser.selection.target, adviser.selection.routes
    header, pose, choice = slot.now.state.plan_header, target.pose, FINISH
    has_operator = target.operator != ANY
    purpose = TO_EXPLORE if target.means == TO_SEARCH else TO_USE if has_operator else TO_WAIT
    clear_plan(slot, TO_COLLECT if has_operator and target.operator == target.end else purpose)
    at = front_of(pose, terrain.height) if has_operator else pose >> 2
    header.x, header.y = place_of(slot.now.grid, at)
    header.end_x, header.end_y = place_of(slot.now.grid, pose >> 2)
    header.tile, header.end_heading = terrain.tiles[at], pose & 3
    if has_operator or is_wait(target, terrain.state.pose):
        put_first(slot, _action_of(terrain, target.operator, pose))
    while routes.parent[pose] != NOWHERE:
        choice = routes.via[pose]
        if routes.cost[pose] >= INLINE_PLAN and routes.parent[pose] != terrain.state.pose:
            header.length = 0
        put_first(slot, step_ahead(terrain.world, pose & 3) if choice == CLEAR else choice)
        if choice == CLEAR:
            _put_clearing(terrain, slot, terrain.tiles[pose >> 2], pose)
        pose = routes.parent[pose]
    return choice


@kernel
def _put_clearing(terrain: Terrain, slot: Slot, tile: int, pose: int) -> None:
    """Put the one or two actions that clear a tile at the front of the plan."""
    becomes = terrain.domain.operators[terrain.clearer[tile]].becomes
    if terrain.footing[becomes] != FREE:
        put_first(slot, _action_of(terrain, terrain.clearer[becomes], pose))
    put_first(slot, _action_of(terrain, terrain.clearer[tile], pose))


@kernel
def _write_motives(adviser: Adviser, result: Result, choice: int, planned: int) -> None:
    """List what the step does, and then what each of those things is for."""
    terrain, target, entries = adviser.terrain, adviser.selection.target, adviser.selection.agenda.entries
    adviser.motive_count = 0
    if choice != planned:
        is_blow = (
            choice == CLEAR and actor_towards(adviser.lookahead.start, terrain, terrain.state.pose & 3) != ANY
        )
        _add_motive(adviser, result, TO_FIGHT if is_blow else TO_WALL_OFF if choice == WALL else TO_EVADE)
    elif choice == CLEAR:
        _add_motive(
            adviser, result, terrain.clearer[terrain.tiles[front_of(terrain.state.pose, terrain.height)]]
        )
        _add_motive(adviser, result, TO_GET_THROUGH)
    if target.operator != ANY and terrain.domain.operators[target.operator].leader != target.end:
        _add_motive(adviser, result, target.operator)
    if target.means != NO_MOTIVE:
        _add_motive(adviser, result, target.means)
    motive = target.end
    while adviser.motive_count < MAX_MOTIVES:
        _add_motive(adviser, result, motive)
        motive = (
            entries[motive].motive
            if motive >= 0 and entries[motive].times + _is_station(adviser, motive)
            else NO_MOTIVE
        )


@kernel
def _is_station(adviser: Adviser, operator: int) -> bool:
    return adviser.selection.agenda.station_motives[operator] != ANY


@kernel
def _add_motive(adviser: Adviser, result: Result, motive: int) -> None:
    if adviser.motive_count < MAX_MOTIVES:
        result.motives[adviser.motive_count] = motive
        adviser.motive_count += 1


@kernel
def _write_costs(adviser: Adviser, slot: Slot, advised: int) -> None:
    """Price each action in steps to the target. One that the lookahead does not model counts as a wait."""
    terrain, lookahead, world = adviser.terrain, adviser.lookahead, adviser.terrain.world
    fill_field(lookahead.field, terrain, adviser.selection.routes, adviser.selection.target.pose)
    price_choices(lookahead, terrain)
    least = lookahead.costs[advised]
    for number in range(world.action_count):
        slot.costs[number] = max(lookahead.costs[WAIT], least + 1)
    for choice in range(CHOICES):
        is_move = choice < CLEAR and (choice <= FORWARD or choice > DONE) and world.numbers[choice] != ANY
        if is_move and moved(terrain, terrain.tiles, terrain.state.pose, choice) == NOWHERE:
            slot.costs[world.numbers[choice]] = math.inf
        elif is_move or (choice >= CLEAR and is_possible(lookahead.start, terrain, choice)):
            slot.costs[world.numbers[_primitive_of(adviser, choice)]] = max(lookahead.costs[choice], least)
    slot.costs[world.numbers[_primitive_of(adviser, advised)]] = least
