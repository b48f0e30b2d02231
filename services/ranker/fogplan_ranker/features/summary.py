"""A summary of the seen map, which all of a query's candidates share."""

import math
from typing import Annotated

from fogplan_core.belief.sight import set_sight
from fogplan_core.engine.slot import PortSlot
from fogplan_core.goal.algebra import Side
from fogplan_core.goal.task import FLAGGED, PUT, due_of
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import count_ones
from fogplan_core.limits import MAX_CANDIDATES, MAX_CELLS, MAX_MAP_SIDE
from fogplan_core.record import Array, Floats, Ints, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import TILE, Grid, traits_of
from fogplan_core.world.tables import DOORWAY, LANDMARK, LOCK, PORTABLE, TOOL
from fogplan_core.world.tiles import DOORS, GOAL, NOTHING
from fogplan_core.world.tiles import PORTABLE as PORTABLE_KINDS
from fogplan_core.world.visibility import FOG, FogMask, cover, fill_mask
from fogplan_ranker.atlas.evidence import wants_of
from fogplan_ranker.atlas.forecast import MissingTargets
from fogplan_ranker.atlas.mixture import WANTED_PLACE
from fogplan_ranker.features.rows import FeatureRow
from fogplan_ranker.regions import NO_REGION, Regions, find_regions

_SIDES = sum(1 << side for side in Side)
_WIDEST_SIGHT = 11
FAR = 1 << 20
_LOGS = 1024


class GoalSummary(Record):
    """Where the nearest seen targets are, as map columns and rows: those due now, and those needed later."""

    due_i: int
    due_j: int
    later_i: int
    later_j: int
    sides: int
    agent_room: int
    start_room: int
    nearest: int


class Spot(Record):
    x: int
    y: int


class Places(Record):
    """The candidates' cells, and the indices of those that open a door."""

    count: int
    x: Annotated[Ints, MAX_CANDIDATES]
    y: Annotated[Ints, MAX_CANDIDATES]
    door_count: int
    doors: Annotated[Ints, MAX_CANDIDATES + 1]


class MapSummary(Record):
    places: Places
    goal: GoalSummary
    lit_count: int
    lit: Annotated[Array[Spot], _WIDEST_SIGHT * _WIDEST_SIGHT]  # the fog that the last candidate shows
    shared: FeatureRow
    logs: Annotated[Floats, _LOGS]
    sums: Annotated[
        Ints, MAX_CELLS + 2 * MAX_MAP_SIDE
    ]  # of the cells that are not fog, above and to the left
    mask: FogMask
    regions: Regions


@kernel
def log_of(summary: MapSummary, count: int) -> float:
    """`log1p(count) / 3`, cached for small counts."""
    if count >= _LOGS or (count > 0 and not summary.logs[count]):
        summary.logs[min(count, _LOGS - 1)] = math.log1p(min(count, _LOGS - 1)) / 3
        return math.log1p(count) / 3
    return summary.logs[max(count, 0)]


@kernel
def summarise_map(summary: MapSummary, slot: PortSlot, missing_targets: MissingTargets) -> None:
    state, grid, mask, goal, shared = (
        slot.now.state,
        slot.now.grid,
        summary.mask,
        summary.goal,
        summary.shared,
    )
    set_sight(mask, state, _WIDEST_SIGHT)
    mask.stale_before, mask.walls_too = state.stale_before, False
    cover(mask, grid, 0, MAX_MAP_SIDE)
    fill_mask(mask, slot.setting.world, grid)
    find_regions(summary.regions, slot.setting.world, grid, mask)
    _sum_fog(summary, grid)
    inside_map = 0 <= -grid.left < grid.width and 0 <= -grid.top < grid.height
    goal.start_room = summary.regions.labels[-grid.left * grid.height - grid.top] if inside_map else NO_REGION
    goal.agent_room = room_at(summary, grid, state.x - grid.left, state.y - grid.top, state.heading)
    room = summary.regions.rows[goal.agent_room]
    shared.agent_room_fog, shared.agent_room_shut_doors = (
        log_of(summary, room.fog_beside),
        room.shut_doors / 2,
    )
    shared.agent_in_start_room, shared.log_step = (
        goal.agent_room == goal.start_room,
        log_of(summary, state.step),
    )
    shared.log_known, shared.hand_full = math.log1p(slot.now.known) / 3 - 1, state.hand & TILE != NOTHING
    _list_untried(summary, slot, missing_targets)


@kernel
def room_at(summary: MapSummary, grid: Grid, i: int, j: int, heading: int) -> int:
    labels = summary.regions.labels
    return labels[i * grid.height + j] or labels[(i + AHEAD_X[heading]) * grid.height + j + AHEAD_Y[heading]]


@kernel
def _wanted(slot: PortSlot) -> tuple[int, int, int]:
    """The tags of unmet clauses, of those that are due, and of those that name a side."""
    task, progress = slot.setting.task, slot.now.state.progress
    due, unmet, due_tags, sided = due_of(task, progress), 0, 0, 0
    for index in range(task.clause_count):
        clause = task.clauses[index]
        tags = clause.subject | clause.partner * (clause.predicate_kind == PUT)
        unmet, due_tags = unmet | tags * (not progress >> index & 1), due_tags | tags * (due >> index & 1)
    for tag in range(2 * task.clause_count):
        sided |= (task.places[tag] & _SIDES != 0) << tag
    return unmet, due_tags, sided


@kernel
def _list_untried(summary: MapSummary, slot: PortSlot, missing_targets: MissingTargets) -> None:
    state, grid, world, task = slot.now.state, slot.now.grid, slot.setting.world, slot.setting.task
    goal, shared, (unmet, due, sided), held = (
        summary.goal,
        summary.shared,
        _wanted(slot),
        task.fit[state.hand & TILE],
    )
    x, y, doors, objects, locks, found = state.x - grid.left, state.y - grid.top, 0, 0, 0, 0
    keys = (traits_of(world, state.hand) & TOOL != 0) << world.colour[state.hand & TILE] % 32
    goal.due_i = goal.due_j = goal.later_i = goal.later_j = FAR
    for at in range(grid.width * grid.height):
        traits, tile = traits_of(world, grid.cells[at]), grid.cells[at] & TILE
        if not traits & LANDMARK:
            continue
        doors, objects = doors + (traits & DOORWAY != 0), objects + (traits & PORTABLE != 0)
        locks |= (traits & LOCK != 0) << world.colour[tile] % 32
        keys |= (traits & TOOL != 0) << world.colour[tile] % 32
        tags, i, j = task.fit[tile] & unmet & ~sided & ~held, at // grid.height, at % grid.height
        found, away = found | tags, abs(i - x) + abs(j - y)
        if tags & ~due and away < abs(goal.later_i - x) + abs(goal.later_j - y):
            goal.later_i, goal.later_j = i, j
        if tags & due and away < abs(goal.due_i - x) + abs(goal.due_j - y):
            goal.due_i, goal.due_j = i, j
    missing, kinds, goal.sides, wins = unmet & ~found & ~held, 0, 0, False
    for tag in range(2 * task.clause_count):
        if (missing & due) >> tag & 1:
            kinds, goal.sides = kinds | task.kinds[tag], goal.sides | task.places[tag] & _SIDES
    for index in range(task.clause_count):
        # To win has no subject, and is most often to get somewhere.
        wins |= task.clauses[index].predicate_kind == FLAGGED
    shared.doors_seen, shared.objects_seen = log_of(summary, doors), log_of(summary, objects)
    shared.door_missing, shared.object_missing = kinds & DOORS != 0, kinds & PORTABLE_KINDS != 0
    shared.goal_missing, shared.key_missing, shared.due_is_known = (
        kinds >> GOAL & 1,
        locks & ~keys != 0,
        goal.due_i != FAR,
    )
    shared.side_wanted, shared.later_missing = goal.sides != 0, count_ones(missing & ~due) / 2
    missing_targets.wants, missing_targets.any_tool, missing_targets.tool_of_a_lock = (
        wants_of(kinds) | wins << WANTED_PLACE,
        keys == 0,
        locks & ~keys != 0,
    )


@kernel
def _sum_fog(summary: MapSummary, grid: Grid) -> None:
    sums, bits, height = summary.sums, summary.mask.bits, grid.height
    for j in range(height + 1):
        sums[j] = 0
    for i in range(grid.width):
        row, column = (i + 1) * (height + 1), 0
        sums[row] = 0
        for j in range(height):
            column += ~bits[i * height + j] & FOG
            sums[row + j + 1] = sums[row - height + j] + column


@kernel
def fog_share(summary: MapSummary, grid: Grid, i: int, j: int, radius: int) -> float:
    """The share of unseen cells within `radius` of column `i` and row `j`."""
    sums, rows = summary.sums, grid.height + 1
    left, right = min(max(i - radius, 0), grid.width) * rows, min(max(i + radius + 1, 0), grid.width) * rows
    top, bottom = min(max(j - radius, 0), grid.height), min(max(j + radius + 1, 0), grid.height)
    seen = sums[right + bottom] - sums[left + bottom] - sums[right + top] + sums[left + top]
    return 1 - seen / ((2 * radius + 1) * (2 * radius + 1))
