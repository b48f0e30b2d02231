"""Chooses the target with the lowest score, by branch and bound over one Dijkstra search.

At each pose that the search expands, each kind of target is scored and offered. The search stops when the
distance plus a lower bound on the rest of any score cannot beat the best target so far.
"""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_COUNTERS
from fogplan_core.record import Bytes, Ints, Record
from fogplan_core.world.grid import NOWHERE, ahead, front_of, index_of, manhattan
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import TILE_COUNT
from fogplan_planner.hierarchy.agenda import Agenda, fill_agenda
from fogplan_planner.hierarchy.domain import FREE, MAX_OPERATORS
from fogplan_planner.hierarchy.exploration import Exploration, begin_exploration, search_effort, seek
from fogplan_planner.hierarchy.motives import NO_MOTIVE, TO_PASS_TIME, TO_PROTECT, TO_SEARCH, TO_TEND
from fogplan_planner.hierarchy.needs import first_deadline, refill_score, time_left
from fogplan_planner.hierarchy.routes import UNREACHED, Routes, begin_routes, next_pose
from fogplan_planner.hierarchy.shelter import Shelter, begin_shelter, consider_shelter
from fogplan_planner.hierarchy.stations import offer_recipe, siting_price, stations_near
from fogplan_planner.hierarchy.stays import Stay, choose_stay, offer_stay
from fogplan_planner.hierarchy.target import Target, could_win, end_of, offer
from fogplan_planner.hierarchy.terrain import PROTECTED, Terrain, effort_of
from fogplan_planner.hierarchy.tuning import TUNING
from fogplan_planner.slot import Slot


class Selection(Record):
    """The working state of target selection. Each thread has its own."""

    agenda: Agenda
    routes: Routes
    stay: Stay
    shelter: Shelter
    exploration: Exploration
    target: Target
    # By operator: a bound on its score less its distance, while its tile has not been reached; or UNREACHED.
    bounds: Annotated[Ints, MAX_OPERATORS]
    bound: int  # the least of those
    has_bound: Annotated[Bytes, TILE_COUNT]  # by tile: an operator that has a bound applies to it
    has_source: Annotated[Bytes, MAX_COUNTERS + 1]  # by need: a refill is on the map
    recipe_count: int
    recipes: Annotated[Ints, MAX_OPERATORS]  # the ready operators that need stations
    recipe_bound: int
    unwalled: int  # the cell of a fragile tile that lacks a wall, or NOWHERE
    paused: int  # the cell of a tile that would grow if the agent were nearer, or NOWHERE
    paused_reach: int


@kernel
def select_target(selection: Selection, terrain: Terrain, slot: Slot) -> None:
    """Fill the agenda, and search for the best target. Without any, the target is to wait in place."""
    target, routes, stay, shelter = selection.target, selection.routes, selection.stay, selection.shelter
    target.score, target.pose, target.committed = UNREACHED, NOWHERE, end_of(slot.now.state.commitment)
    fill_agenda(selection.agenda, terrain)
    choose_stay(stay, selection.agenda, terrain, target.committed, TUNING.furthest_shelter)
    begin_shelter(shelter, terrain)
    _list_operators(selection, terrain)
    _list_growth(selection, terrain, slot)
    begin_routes(routes, terrain)
    others = min(selection.recipe_bound, selection.exploration.score)
    others = min(others, UNREACHED if selection.unwalled == NOWHERE else -TUNING.protection_bonus)
    others = min(others, UNREACHED if selection.paused == NOWHERE else TUNING.idle_score // 2)
    pose = next_pose(routes, terrain)
    while pose != NOWHERE:
        distance = routes.cost[pose]
        seeks_shelter = distance < shelter.steps and could_win(
            target, distance + stay.score - TUNING.shelter_commitment * (stay.end == target.committed)
        )
        if seeks_shelter:
            consider_shelter(shelter, terrain, routes, pose)
        if could_win(target, distance + min(selection.bound, others)):
            _make_offers(selection, terrain, slot, pose)
        elif not seeks_shelter:
            break
        pose = next_pose(routes, terrain)
    choose_stay(
        stay, selection.agenda, terrain, target.committed, min(shelter.steps, TUNING.furthest_shelter)
    )
    offer_stay(target, stay, shelter, terrain)
    if target.pose == NOWHERE:
        offer(target, TUNING.idle_score, terrain.state.pose, ANY, NO_MOTIVE, TO_PASS_TIME)


@kernel
def _list_operators(selection: Selection, terrain: Terrain) -> None:
    """Sort the ready operators into those to go to, those with stations, and those to search for."""
    domain, target = terrain.domain, selection.target
    begin_exploration(selection.exploration)
    selection.recipe_count, selection.recipe_bound = 0, UNREACHED
    for need in range(domain.counter_count):
        selection.has_source[need] = False
    for index in range(len(domain.operators)):
        operator = domain.operators[index]
        if operator.refills != ANY and selection.agenda.entries[index].is_ready:
            selection.has_source[operator.refills] |= (
                operator.tile == ANY or terrain.on_map[operator.tile] > 0
            )
    for index in range(len(domain.operators)):
        operator = domain.operators[index]
        selection.bounds[index] = UNREACHED
        if not selection.agenda.entries[index].is_ready or operator.until != ANY:
            continue
        score = _score(selection, terrain, index, 0)
        if operator.stations:
            selection.recipes[selection.recipe_count] = index
            selection.recipe_count += score != UNREACHED
            selection.recipe_bound = min(selection.recipe_bound, score)
        elif operator.tile == ANY:
            if score != UNREACHED:
                offer(target, score, terrain.state.pose, index, NO_MOTIVE, index)
        else:
            need = operator.refills
            is_due = need != ANY and time_left(terrain, need) < TUNING.deadline_horizon
            if terrain.on_map[operator.tile]:
                selection.bounds[index] = -TUNING.urgency_bonus if is_due else score
            _list_exploration(selection, terrain, index)
    _update_bound(selection, terrain)


@kernel
def _list_exploration(selection: Selection, terrain: Terrain, index: int) -> None:
    """Consider exploring for an operator's tile.

    A tile that is on the map may be out of reach, so it is still explored for, with a worse score.
    """
    operator, entry = terrain.domain.operators[index], selection.agenda.entries[index]
    if operator.maker != ANY and not terrain.domain.kinds[operator.tile].has_habitat:
        return
    if operator.refills != ANY and not selection.has_source[operator.refills]:
        is_committed = selection.target.committed == index
        score = refill_score(terrain, operator, TUNING.unseen_distance, is_committed)
        if score < 0:
            seek(selection.exploration, terrain, index, score)
    # What is built can be built on some other tile.
    if entry.times and operator.leader == index:
        score = TUNING.exploration_score + effort_of(terrain, operator) - entry.bonus
        is_known = terrain.on_map[operator.tile] > 0
        seek(selection.exploration, terrain, index, max(score, TUNING.idle_score // 2) if is_known else score)


@kernel
def _score(selection: Selection, terrain: Terrain, index: int, distance: int) -> int:
    """A ready operator's score at a distance, or UNREACHED if there is no call for it."""
    operator, entry = terrain.domain.operators[index], selection.agenda.entries[index]
    score = distance + effort_of(terrain, operator) - entry.bonus if entry.times else UNREACHED
    if (
        operator.ends
        and entry.times
        and entry.bonus > 0
        and distance + operator.tries <= first_deadline(terrain) < UNREACHED
    ):
        return score - 2 * TUNING.urgency_bonus  # nothing else pays, and no refill is needed on the way
    if operator.refills == ANY:
        return score
    return min(score, refill_score(terrain, operator, distance, selection.target.committed == index))


@kernel
def _update_bound(selection: Selection, terrain: Terrain) -> None:
    selection.bound = UNREACHED
    for tile in range(terrain.domain.tile_count):
        selection.has_bound[tile] = False
    for index in range(len(terrain.domain.operators)):
        if selection.bounds[index] != UNREACHED:
            selection.bound = min(selection.bound, selection.bounds[index])
            selection.has_bound[terrain.domain.operators[index].tile] = True


@kernel
def _list_growth(selection: Selection, terrain: Terrain, slot: Slot) -> None:
    """Find a growing tile that needs a wall, and one that needs the agent near."""
    domain, memory = terrain.domain, slot.now
    selection.unwalled = selection.paused = NOWHERE
    for index in range(memory.state.timers_count):
        timer = memory.timers[index]
        kind, at = domain.kinds[timer.changed_to], index_of(memory.grid, timer.x, timer.y)
        if at == NOWHERE or not _is_wanted(selection, terrain, timer.tile):
            continue
        reach = kind.within // 2 if selection.target.committed == TO_TEND else kind.within
        if 0 < reach < manhattan(terrain.height, terrain.state.pose >> 2, at):
            selection.paused, selection.paused_reach = at, kind.within // 2
        for heading in range(4 if kind.fragile else 0):
            wall = domain.kinds[terrain.tiles[at + ahead(heading, terrain.height)]].wall
            if (
                wall != ANY
                and terrain.walls_left
                and terrain.footing[terrain.tiles[at + ahead(heading, terrain.height)]] == FREE
            ):
                selection.unwalled = at


@kernel
def _is_wanted(selection: Selection, terrain: Terrain, tile: int) -> bool:
    found = False
    for index in range(len(terrain.domain.operators)):
        found |= terrain.domain.operators[index].tile == tile and selection.agenda.entries[index].times > 0
    return found


@kernel
def _make_offers(selection: Selection, terrain: Terrain, slot: Slot, pose: int) -> None:
    """Offer each kind of target, other than a shelter, that is available at a pose."""
    target, exploration, routes, height = (
        selection.target,
        selection.exploration,
        selection.routes,
        terrain.height,
    )
    distance, front = routes.cost[pose], front_of(pose, height)
    if selection.has_bound[terrain.tiles[front]] and terrain.danger_costs[front] != PROTECTED:
        _offer_operators(selection, terrain, pose, terrain.tiles[front])
    if could_win(target, distance + selection.recipe_bound):
        near = stations_near(terrain, pose >> 2)
        for each in range(selection.recipe_count):
            index = selection.recipes[each]
            offer_recipe(target, terrain, index, pose, _score(selection, terrain, index, distance), near)
    if (
        selection.paused != NOWHERE
        and manhattan(height, pose >> 2, selection.paused) <= selection.paused_reach
    ):
        offer(target, distance + TUNING.idle_score // 2, pose, ANY, NO_MOTIVE, TO_TEND)
    if selection.unwalled != NOWHERE and manhattan(height, front, selection.unwalled) == 1:
        wall = terrain.domain.kinds[terrain.tiles[front]].wall
        if wall != ANY and terrain.footing[terrain.tiles[front]] == FREE:
            offer(target, distance - TUNING.protection_bonus, pose, wall, NO_MOTIVE, TO_PROTECT)
    is_new = routes.visits[pose >> 2] == 1 or not exploration.sees_window or not exploration.has_sums
    if distance and is_new and could_win(target, distance + exploration.score):
        effort = search_effort(exploration, terrain, slot, pose)
        if effort != UNREACHED:
            offer(target, exploration.score + distance + effort, pose, ANY, TO_SEARCH, exploration.end)


@kernel
def _offer_operators(selection: Selection, terrain: Terrain, pose: int, tile: int) -> None:
    """Offer each operator about a tile at the nearest pose that faces one on a good site."""
    operators = terrain.domain.operators
    for index in range(len(operators)):
        if operators[index].tile != tile or selection.bounds[index] == UNREACHED:
            continue
        score = _score(selection, terrain, index, selection.routes.cost[pose])
        price = siting_price(terrain, operators[index], front_of(pose, terrain.height))
        if score != UNREACHED:
            offer(selection.target, score + price, pose, index, NO_MOTIVE, operators[index].leader)
        for other in range(0 if price else len(operators)):
            if operators[other].leader == operators[index].leader:
                selection.bounds[other] = UNREACHED
    _update_bound(selection, terrain)
