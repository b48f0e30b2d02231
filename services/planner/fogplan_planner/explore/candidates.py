"""Lists the candidates to explore: poses that reveal fog, things with fog behind them, and containers."""

from fogplan_core.belief.records import pose_of
from fogplan_core.belief.sight import fill_fog_mask, gain_at
from fogplan_core.engine.slot import MAX_RANKED_CANDIDATES, Candidate
from fogplan_core.frontier import frontier_score
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.ports import LOOK, OPEN_BOX_AHEAD, OPEN_DOOR_AHEAD
from fogplan_core.tuning import TUNING
from fogplan_core.world.grid import NO_TOGGLE, NOWHERE, TILE, Grid, ahead, index_of, traits_of
from fogplan_core.world.tables import CONTAINER, ENDS, LOCK, OPAQUE
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.visibility import (
    faces_edge,
    find_edges,
    gain,
    hides_what_is_beyond,
)
from fogplan_planner.explore.records import Explorer, Viewpoints
from fogplan_planner.search.legality import refuses_blind_choices
from fogplan_planner.search.records import ABSENT, UNREACHED, Relaxation
from fogplan_planner.search.relevance import way_past
from fogplan_planner.slot import Slot

_BLIND = -1  # in place of what a route shows: it makes a blind choice


@kernel
def gain_left(explorer: Explorer, slot: Slot) -> int:
    """The fog that the pose at the end of the plan would still reveal."""
    memory, plan_header = slot.now, slot.now.state.plan_header
    x, y, heading = plan_header.end_x, plan_header.end_y, plan_header.end_heading
    if index_of(memory.grid, x, y) == NOWHERE:
        return 0
    return gain_at(explorer.mask, slot.setting.world, memory.grid, memory.state, x, y, heading)


@kernel
def find_candidates(explorer: Explorer, slot: Slot, containers: bool) -> int:
    """Write the candidates into the slot, nearest first, and return how many there are.

    If there are too many, those that open something are kept, and then a spread of the best.
    """
    problem = explorer.problem
    found, field, height, turns = (
        explorer.viewpoints,
        explorer.relaxation.field,
        problem.grid.height,
        slot.turns,
    )
    here, radius = pose_of(slot.now) >> 2, slot.step_state.window or MAX_MAP_SIDE
    fill_fog_mask(explorer.mask, problem.world, slot.now.grid, slot.now.state, here, radius)
    find_edges(explorer.mask)
    for at in range(problem.grid.width * height):
        turns[at] = 0
    found.count = found.gains[problem.start.pose] = found.on_the_way[problem.start.pose] = 0
    horizon = UNREACHED
    for order in range(1, field.reached):
        pose = field.order[order]
        steps, cell = field.steps[pose], problem.cells[pose >> 2]
        traits, before = traits_of(problem.world, cell), _most_revealing_predecessor(explorer, slot, pose)
        found.gains[pose], found.on_the_way[pose] = 0, found.on_the_way[before]
        entered = before >> 2 != pose >> 2
        if entered and traits & LOCK and _is_blind_choice(explorer.relaxation, pose >> 2):
            found.on_the_way[pose], slot.step_state.skipped_blind_choice = _BLIND, True
        if found.on_the_way[pose] == _BLIND:
            continue
        if hides_what_is_beyond(traits) and pose >> 2 != problem.start.pose >> 2:
            if entered:
                _add_opening(explorer, before & ~3 | pose & 3, steps - 1)
        elif traits & CONTAINER and containers and entered and not cell & NO_TOGGLE:
            _add_candidate(
                explorer,
                before & ~3 | pose & 3,
                OPEN_BOX_AHEAD,
                field.steps[before] + 1,
                TUNING.container_gain,
            )
        elif steps <= horizon and (not traits & ENDS or pose >> 2 == problem.start.pose >> 2):
            # MiniGrid's light starts from the agent's own cell, so nothing is seen from an opaque one.
            shown = found.gains[pose] = 0 if traits & OPAQUE else _gain_from(explorer, pose, False)
            found.on_the_way[pose] += shown
            if shown > found.gains[before]:
                _add_candidate(explorer, pose, LOOK, steps, shown)
                horizon = min(horizon, steps + TUNING.horizon)
    slot.candidate_count = _keep_best(found, slot)
    return slot.candidate_count


@kernel
def _most_revealing_predecessor(explorer: Explorer, slot: Slot, pose: int) -> int:
    """Of the equally short routes to a pose, choose the one that reveals most. Returns its previous pose."""
    relaxation = explorer.relaxation
    before, chosen, shown = relaxation.field.predecessor[pose], 0, explorer.viewpoints.on_the_way
    for turn in (3, 1):
        turned = pose & ~3 | (pose + turn) & 3
        if (
            relaxation.field.steps[turned] == relaxation.field.steps[pose] - 1
            and shown[turned] > shown[before]
            and explorer.problem.world.turns_freely
        ):
            before, chosen = turned, turn
    slot.turns[pose >> 2] |= chosen << 2 * (pose & 3)
    return before


@kernel
def _gain_from(explorer: Explorer, pose: int, through_front: bool) -> int:
    i = (pose >> 2) // explorer.problem.grid.height
    j = (pose >> 2) - i * explorer.problem.grid.height
    return (
        gain(explorer.mask, i + explorer.mask.left, j + explorer.mask.top, pose & 3, through_front)
        if through_front or faces_edge(explorer.mask, i, j, pose & 3)
        else 0
    )


@kernel
def _add_opening(explorer: Explorer, pose: int, steps: int) -> None:
    """Add the candidate of clearing the front cell, if that would reveal more."""
    # What can be seen with it shut is already a candidate, as a viewpoint.
    shut, shown = _gain_from(explorer, pose, False), _gain_from(explorer, pose, True)
    if explorer.mask.depth == 2:  # the sight ends at the front cell, so the agent must step in to see more
        shown += _gain_from(explorer, pose + 4 * ahead(pose & 3, explorer.problem.grid.height), True)
    if shown != shut:
        _add_candidate(explorer, pose, OPEN_DOOR_AHEAD, steps, shown)


@kernel
def _is_blind_choice(relaxation: Relaxation, at: int) -> bool:
    """Whether passing a lock uses up a tool, and there are more such locks than tools."""
    problem = relaxation.problem
    way = way_past(relaxation, at)
    if way == ABSENT or not refuses_blind_choices(problem.setting.task):
        return False
    rule = problem.world.rules[relaxation.operators[relaxation.ways[way].operator].rule]
    tools, locks = 1 if problem.start.hand & TILE == rule.holding else 0, 0
    for index in range(problem.thing_count):
        tile = problem.cells[problem.things[index]] & TILE
        tools, locks = tools + (tile == rule.holding), locks + (tile == rule.tile)
    return rule.hand == NOTHING and locks > max(tools, 1)


@kernel
def _add_candidate(explorer: Explorer, pose: int, kind: int, steps: int, shown: int) -> None:
    """Insert a candidate, in order of distance."""
    problem = explorer.problem
    found, at = explorer.viewpoints.found, explorer.viewpoints.count
    while at and found[at - 1].distance > steps:
        assign(found[at], found[at - 1])
        at -= 1
    candidate, i = found[at], (pose >> 2) // problem.grid.height
    candidate.x, candidate.y = (
        i + problem.grid.left,
        (pose >> 2) - i * problem.grid.height + problem.grid.top,
    )
    candidate.heading, candidate.kind, candidate.distance, candidate.gain = pose & 3, kind, steps, shown
    explorer.viewpoints.count += 1


@kernel
def _worth(candidate: Candidate) -> int:
    """A candidate's frontier score in fixed point, with a bonus if it opens something."""
    return int((frontier_score(candidate) + TUNING.opening_bonus * (candidate.kind != LOOK)) * (1 << 32))


@kernel
def _square_of(grid: Grid, candidate: Candidate) -> int:
    """The index of a candidate's square of the map and its heading."""
    i, j = (candidate.x - grid.left) // TUNING.spread_square, (candidate.y - grid.top) // TUNING.spread_square
    return (i * grid.height + j) * 4 + candidate.heading


@kernel
def _weigh(found: Viewpoints, grid: Grid) -> None:
    """Give each candidate its worth, with a bonus for the best of each square and heading."""
    worth, best = found.worth, found.best_in_square
    for index in range(found.count):
        worth[index], best[_square_of(grid, found.found[index])] = _worth(found.found[index]), index
    for index in range(found.count):
        square = _square_of(grid, found.found[index])
        if (worth[index], best[square]) > (worth[best[square]], index):
            best[square] = index
    for index in range(found.count):
        worth[index] += (best[_square_of(grid, found.found[index])] == index) * TUNING.spread_bonus << 32


@kernel
def _keep_best(found: Viewpoints, slot: Slot) -> int:
    """Copy as many of the worthiest candidates to the slot as it holds. Returns how many."""
    top, worth, ties, kept = found.top, found.worth, 0, 0
    too_many = found.count > MAX_RANKED_CANDIDATES
    if too_many:
        _weigh(found, slot.now.grid)
    if too_many:
        for index in range(found.count):
            at = min(index, MAX_RANKED_CANDIDATES)
            while at and top[at - 1] < worth[index]:
                top[at], at = top[at - 1], at - 1
            top[at] = worth[index]
    least = top[MAX_RANKED_CANDIDATES - 1]
    for index in range(MAX_RANKED_CANDIDATES):
        ties += top[index] == least
    for index in range(found.count):
        if not too_many or worth[index] > least or (worth[index] == least and ties):
            ties -= worth[index] == least
            assign(slot.candidates[kept], found.found[index])
            kept += 1
    return kept
