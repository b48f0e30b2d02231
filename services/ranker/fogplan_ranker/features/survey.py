"""What the seen map says that is the same for every candidate."""

import math
from typing import Annotated

from fogplan_core.belief.slot import Slot
from fogplan_core.goal.algebra import Side
from fogplan_core.goal.task import FLAGGED, PUT, due_of
from fogplan_core.kernel import count_ones, kernel
from fogplan_core.limits import MAX_CELLS, MAX_MAP_SIDE
from fogplan_core.record import Array, Floats, Ints, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import TILE, Grid, traits_of
from fogplan_core.world.tables import DOORWAY, LANDMARK, LOCK, PORTABLE, TOOL
from fogplan_core.world.tiles import DOORS, GOAL, NOTHING
from fogplan_core.world.tiles import PORTABLE as PORTABLE_KINDS
from fogplan_core.world.visibility import FOG, FogMask, cover, fill_mask
from fogplan_ranker.atlas.evidence import wants_of
from fogplan_ranker.atlas.forecast import Lack
from fogplan_ranker.atlas.sheets import WANTED_PLACE
from fogplan_ranker.features.rows import FeatureRow
from fogplan_ranker.regions import NO_REGION, Regions, find_regions

_SIDES = sum(1 << side for side in Side)
_WIDEST_SIGHT = 11
FAR = 1 << 20
_LOGS = 1024


class Stock(Record):
    """What the map holds of what the goal wants. Places are columns and rows."""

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


class Survey(Record):
    stock: Stock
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
def log_of(survey: Survey, count: int) -> float:
    if count >= _LOGS or (count > 0 and not survey.logs[count]):
        survey.logs[min(count, _LOGS - 1)] = math.log1p(min(count, _LOGS - 1)) / 3
        return math.log1p(count) / 3
    return survey.logs[max(count, 0)]


@kernel
def take_survey(survey: Survey, slot: Slot, lack: Lack) -> None:
    state, grid, mask, stock, shared = (
        slot.now.state,
        slot.now.grid,
        survey.mask,
        survey.stock,
        survey.shared,
    )
    mask.sight, mask.stale_before, mask.walls_too = min(state.sight, _WIDEST_SIGHT), state.stale_before, False
    cover(mask, grid, 0, MAX_MAP_SIDE)
    fill_mask(mask, slot.setting.world, grid)
    find_regions(survey.regions, slot.setting.world, grid, mask)
    _sum_fog(survey, grid)
    inside_map = 0 <= -grid.left < grid.width and 0 <= -grid.top < grid.height
    stock.start_room = survey.regions.labels[-grid.left * grid.height - grid.top] if inside_map else NO_REGION
    stock.agent_room = room_at(survey, grid, state.x - grid.left, state.y - grid.top, state.heading)
    room = survey.regions.rows[stock.agent_room]
    shared.agent_room_fog, shared.agent_room_shut_doors = log_of(survey, room.fog_beside), room.shut_doors / 2
    shared.agent_in_start_room, shared.log_step = (
        stock.agent_room == stock.start_room,
        log_of(survey, state.step),
    )
    shared.log_known, shared.hand_full = math.log1p(slot.now.known) / 3 - 1, state.hand & TILE != NOTHING
    _list_untried(survey, slot, lack)


@kernel
def room_at(survey: Survey, grid: Grid, i: int, j: int, heading: int) -> int:
    labels = survey.regions.labels
    return labels[i * grid.height + j] or labels[(i + AHEAD_X[heading]) * grid.height + j + AHEAD_Y[heading]]


@kernel
def _wanted(slot: Slot) -> tuple[int, int, int]:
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
def _list_untried(survey: Survey, slot: Slot, lack: Lack) -> None:
    state, grid, world, task = slot.now.state, slot.now.grid, slot.setting.world, slot.setting.task
    stock, shared, (unmet, due, sided), held = (
        survey.stock,
        survey.shared,
        _wanted(slot),
        task.fit[state.hand & TILE],
    )
    x, y, doors, objects, locks, found = state.x - grid.left, state.y - grid.top, 0, 0, 0, 0
    keys = (traits_of(world, state.hand) & TOOL != 0) << world.colour[state.hand & TILE] % 32
    stock.due_i = stock.due_j = stock.later_i = stock.later_j = FAR
    for at in range(grid.width * grid.height):
        traits, tile = traits_of(world, grid.cells[at]), grid.cells[at] & TILE
        if not traits & LANDMARK:
            continue
        doors, objects = doors + (traits & DOORWAY != 0), objects + (traits & PORTABLE != 0)
        locks |= (traits & LOCK != 0) << world.colour[tile] % 32
        keys |= (traits & TOOL != 0) << world.colour[tile] % 32
        tags, i, j = task.fit[tile] & unmet & ~sided & ~held, at // grid.height, at % grid.height
        found, away = found | tags, abs(i - x) + abs(j - y)
        if tags & ~due and away < abs(stock.later_i - x) + abs(stock.later_j - y):
            stock.later_i, stock.later_j = i, j
        if tags & due and away < abs(stock.due_i - x) + abs(stock.due_j - y):
            stock.due_i, stock.due_j = i, j
    missing, kinds, stock.sides, wins = unmet & ~found & ~held, 0, 0, False
    for tag in range(2 * task.clause_count):
        if (missing & due) >> tag & 1:
            kinds, stock.sides = kinds | task.kinds[tag], stock.sides | task.places[tag] & _SIDES
    for index in range(task.clause_count):
        # To win has no subject, and is most often to get somewhere.
        wins |= task.clauses[index].predicate_kind == FLAGGED
    shared.doors_seen, shared.objects_seen = log_of(survey, doors), log_of(survey, objects)
    shared.door_missing, shared.object_missing = kinds & DOORS != 0, kinds & PORTABLE_KINDS != 0
    shared.goal_missing, shared.key_missing, shared.due_is_known = (
        kinds >> GOAL & 1,
        locks & ~keys != 0,
        stock.due_i != FAR,
    )
    shared.side_wanted, shared.later_missing = stock.sides != 0, count_ones(missing & ~due) / 2
    lack.wants, lack.any_tool, lack.tool_of_a_lock = (
        wants_of(kinds) | wins << WANTED_PLACE,
        keys == 0,
        locks & ~keys != 0,
    )


@kernel
def _sum_fog(survey: Survey, grid: Grid) -> None:
    sums, bits, height = survey.sums, survey.mask.bits, grid.height
    for j in range(height + 1):
        sums[j] = 0
    for i in range(grid.width):
        row, column = (i + 1) * (height + 1), 0
        sums[row] = 0
        for j in range(height):
            column += ~bits[i * height + j] & FOG
            sums[row + j + 1] = sums[row - height + j] + column


@kernel
def fog_share(survey: Survey, grid: Grid, i: int, j: int, radius: int) -> float:
    sums, rows = survey.sums, grid.height + 1
    left, right = min(max(i - radius, 0), grid.width) * rows, min(max(i + radius + 1, 0), grid.width) * rows
    top, bottom = min(max(j - radius, 0), grid.height), min(max(j + radius + 1, 0), grid.height)
    seen = sums[right + bottom] - sums[left + bottom] - sums[right + top] + sums[left + top]
    return 1 - seen / ((2 * radius + 1) * (2 * radius + 1))
