"""What the model is told of each candidate. All of it comes from the belief and the goal."""

import math
from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief.batch import Batch
from fogplan_core.belief.slot import Candidate, Slot, State, sides_of
from fogplan_core.frontier import frontier_score
from fogplan_core.goal.algebra import Side
from fogplan_core.goal.task import PUT, due_of
from fogplan_core.kernel import assign, count_ones, entry, inside, kernel
from fogplan_core.limits import MAX_CELLS, MAX_MAP_SIDE
from fogplan_core.options import Options
from fogplan_core.ports import OPEN_BOX_AHEAD, OPEN_DOOR_AHEAD, Candidates, RankQuery
from fogplan_core.record import Array, Floats, Ints, Pool, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import TILE, Grid, traits_of
from fogplan_core.world.tables import DOORWAY, LANDMARK, LOCK, PORTABLE, TOOL
from fogplan_core.world.tiles import DOORS, GOAL, NOTHING
from fogplan_core.world.tiles import PORTABLE as PORTABLE_KINDS
from fogplan_core.world.visibility import FOG, SOLID, FogMask, cover, fill_mask, gain
from fogplan_ranker.regions import NO_REGION, Regions, find_regions

Features: TypeAlias = NDArray[np.float32]

# Raise it whenever a feature changes its meaning or place: checkpoints are refused across versions.
FEATURE_VERSION = 1


class FeatureRow(Record):
    # Getting there.
    frontier_score: float
    extra_distance: float
    log_distance: float
    log_gain: float
    detour: float
    ahead_of_agent: float
    same_heading: float
    # What is done there.
    opens_door: float
    opens_lock: float
    opens_box: float
    # What it may show.
    ground_lit: float
    wall_lit: float
    lit_within_chart: float
    lit_on_wanted_side: float
    patch_size: float
    patch_is_enclosed: float
    fog_near: float
    fog_far: float
    # Where it is.
    chart_ahead: float
    chart_behind: float
    chart_narrow_side: float
    chart_wide_side: float
    in_agent_room: float
    in_start_room: float
    room_size: float
    room_fog: float
    room_open_doors: float
    room_shut_doors: float
    candidates_near: float
    to_other_door: float
    to_all_doors: float
    towards_due: float
    towards_later: float
    # The same for all candidates.
    agent_room_fog: float
    agent_room_shut_doors: float
    agent_in_start_room: float
    log_step: float
    log_known: float
    doors_seen: float
    objects_seen: float
    door_missing: float
    object_missing: float
    goal_missing: float
    key_missing: float
    due_is_known: float
    side_wanted: float
    later_missing: float
    hand_full: float


FEATURE_NAMES = tuple(FeatureRow.__annotations__)
FEATURE_COUNT = len(FEATURE_NAMES)
FRONTIER_SCORE = FEATURE_NAMES.index("frontier_score")

_SIDES = sum(1 << side for side in Side)
_WIDEST_SIGHT = 11
_FAR = 1 << 20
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


class Scratch(Record):
    stock: Stock
    shared: FeatureRow
    logs: Annotated[Floats, _LOGS]
    sums: Annotated[
        Ints, MAX_CELLS + 2 * MAX_MAP_SIDE
    ]  # of the cells that are not fog, above and to the left
    mask: FogMask
    regions: Regions


SCRATCH = Pool(Scratch)
_BATCHES: list[Batch] = []


def features_of(query: RankQuery) -> Features:
    """[candidates, FEATURE_COUNT], each of the order of 1."""
    batch = _BATCHES.pop() if _BATCHES else Batch(1)
    batch.put(0, query.belief, Options(world=query.belief.world))
    features = features_in(batch, 0, query.candidates)
    _BATCHES.append(batch)
    return features


def features_in(batch: Batch, index: int, candidates: Candidates) -> Features:
    features, scratch = np.empty((len(candidates), FEATURE_COUNT), np.float32), SCRATCH.take()
    _describe(scratch, batch.slots[index], np.ascontiguousarray(candidates, np.int32), features)  # type: ignore[arg-type]
    SCRATCH.give_back(scratch)
    return features


@entry
def _describe(scratch: Scratch, slot: Slot, candidates: Array[Candidate], features: Floats) -> None:
    describe(scratch, slot, candidates, len(candidates), features)


@kernel
def describe(
    scratch: Scratch, slot: Slot, candidates: Array[Candidate], count: int, features: Floats
) -> None:
    _survey(scratch, slot)
    best, scratch.stock.nearest = -math.inf, 1 << 30
    for index in range(count):
        best, scratch.stock.nearest = (
            max(best, frontier_score(candidates[index])),
            min(scratch.stock.nearest, candidates[index].distance),
        )
    for index in range(count):
        row, candidate = inside(features, index * FEATURE_COUNT, scratch.shared), candidates[index]
        assign(row, scratch.shared)
        row.frontier_score = max(frontier_score(candidate) - best, -16.0) / 2
        _errand(scratch, slot, candidate, row)
        _view(scratch, slot, candidate, row)
        _place(scratch, slot, candidate, row)
        _company(candidates, count, index, row)


@kernel
def _log(scratch: Scratch, count: int) -> float:
    if count >= _LOGS or (count > 0 and not scratch.logs[count]):
        scratch.logs[min(count, _LOGS - 1)] = math.log1p(min(count, _LOGS - 1)) / 3
        return math.log1p(count) / 3
    return scratch.logs[max(count, 0)]


@kernel
def _survey(scratch: Scratch, slot: Slot) -> None:
    """All that is the same for every candidate."""
    state, grid, mask, stock, shared = (
        slot.now.state,
        slot.now.grid,
        scratch.mask,
        scratch.stock,
        scratch.shared,
    )
    mask.sight, mask.stale_before, mask.walls_too = min(state.sight, _WIDEST_SIGHT), state.stale_before, False
    cover(mask, grid, 0, MAX_MAP_SIDE)
    fill_mask(mask, slot.setting.world, grid)
    find_regions(scratch.regions, slot.setting.world, grid, mask)
    _sum_fog(scratch, grid)
    inside_map = 0 <= -grid.left < grid.width and 0 <= -grid.top < grid.height
    stock.start_room = (
        scratch.regions.labels[-grid.left * grid.height - grid.top] if inside_map else NO_REGION
    )
    stock.agent_room = _room_at(scratch, grid, state.x - grid.left, state.y - grid.top, state.heading)
    room = scratch.regions.rows[stock.agent_room]
    shared.agent_room_fog, shared.agent_room_shut_doors = _log(scratch, room.fog_beside), room.shut_doors / 2
    shared.agent_in_start_room, shared.log_step = (
        stock.agent_room == stock.start_room,
        _log(scratch, state.step),
    )
    shared.log_known, shared.hand_full = math.log1p(slot.now.known) / 3 - 1, state.hand & TILE != NOTHING
    _take_stock(scratch, slot)


@kernel
def _room_at(scratch: Scratch, grid: Grid, i: int, j: int, heading: int) -> int:
    labels = scratch.regions.labels
    return labels[i * grid.height + j] or labels[(i + AHEAD_X[heading]) * grid.height + j + AHEAD_Y[heading]]


@kernel
def _wanted(slot: Slot) -> tuple[int, int, int]:
    """The tags of unmet clauses, of those that are due, and of those that name a side."""
    task, progress = slot.setting.task, slot.now.state.progress
    due, unmet, due_tags, sided = due_of(task, progress), 0, 0, 0
    for index in range(task.clause_count):
        clause = task.clauses[index]
        tags = clause.subject | clause.partner * (clause.looks == PUT)
        unmet, due_tags = unmet | tags * (not progress >> index & 1), due_tags | tags * (due >> index & 1)
    for tag in range(2 * task.clause_count):
        sided |= (task.places[tag] & _SIDES != 0) << tag
    return unmet, due_tags, sided


@kernel
def _take_stock(scratch: Scratch, slot: Slot) -> None:
    state, grid, world, task = slot.now.state, slot.now.grid, slot.setting.world, slot.setting.task
    stock, shared, (unmet, due, sided), held = (
        scratch.stock,
        scratch.shared,
        _wanted(slot),
        task.fit[state.hand & TILE],
    )
    x, y, doors, objects, locks, found = state.x - grid.left, state.y - grid.top, 0, 0, 0, 0
    keys = (traits_of(world, state.hand) & TOOL != 0) << world.colour[state.hand & TILE] % 32
    stock.due_i = stock.due_j = stock.later_i = stock.later_j = _FAR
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
    missing, kinds, stock.sides = unmet & ~found & ~held, 0, 0
    for tag in range(2 * task.clause_count):
        if (missing & due) >> tag & 1:
            kinds, stock.sides = kinds | task.kinds[tag], stock.sides | task.places[tag] & _SIDES
    shared.doors_seen, shared.objects_seen = _log(scratch, doors), _log(scratch, objects)
    shared.door_missing, shared.object_missing = kinds & DOORS != 0, kinds & PORTABLE_KINDS != 0
    shared.goal_missing, shared.key_missing, shared.due_is_known = (
        kinds >> GOAL & 1,
        locks & ~keys != 0,
        stock.due_i != _FAR,
    )
    shared.side_wanted, shared.later_missing = stock.sides != 0, count_ones(missing & ~due) / 2


@kernel
def _sum_fog(scratch: Scratch, grid: Grid) -> None:
    sums, bits, height = scratch.sums, scratch.mask.bits, grid.height
    for j in range(height + 1):
        sums[j] = 0
    for i in range(grid.width):
        row, column = (i + 1) * (height + 1), 0
        sums[row] = 0
        for j in range(height):
            column += ~bits[i * height + j] & FOG
            sums[row + j + 1] = sums[row - height + j] + column


@kernel
def _fog_share(scratch: Scratch, grid: Grid, i: int, j: int, radius: int) -> float:
    sums, rows = scratch.sums, grid.height + 1
    left, right = min(max(i - radius, 0), grid.width) * rows, min(max(i + radius + 1, 0), grid.width) * rows
    top, bottom = min(max(j - radius, 0), grid.height), min(max(j + radius + 1, 0), grid.height)
    seen = sums[right + bottom] - sums[left + bottom] - sums[right + top] + sums[left + top]
    return 1 - seen / ((2 * radius + 1) * (2 * radius + 1))


@kernel
def _errand(scratch: Scratch, slot: Slot, candidate: Candidate, row: FeatureRow) -> None:
    state, grid, dx, dy = (
        slot.now.state,
        slot.now.grid,
        AHEAD_X[candidate.heading],
        AHEAD_Y[candidate.heading],
    )
    own_dx, own_dy, x, y = (
        AHEAD_X[state.heading],
        AHEAD_Y[state.heading],
        candidate.x - state.x,
        candidate.y - state.y,
    )
    row.extra_distance = min(candidate.distance - scratch.stock.nearest, 80) / 10
    row.log_distance, row.log_gain = _log(scratch, candidate.distance), _log(scratch, candidate.gain)
    row.detour = _log(scratch, candidate.distance - abs(x) - abs(y))
    row.ahead_of_agent, row.same_heading = (
        min(max(x * own_dx + y * own_dy, -8), 8) / 8,
        dx * own_dx + dy * own_dy,
    )
    front = grid.cells[(candidate.x + dx - grid.left) * grid.height + candidate.y + dy - grid.top]
    row.opens_door, row.opens_box = candidate.kind == OPEN_DOOR_AHEAD, candidate.kind == OPEN_BOX_AHEAD
    row.opens_lock = candidate.kind == OPEN_DOOR_AHEAD and traits_of(slot.setting.world, front) & LOCK != 0


@kernel
def _view(scratch: Scratch, slot: Slot, candidate: Candidate, row: FeatureRow) -> None:
    grid, mask, dx, dy = slot.now.grid, scratch.mask, AHEAD_X[candidate.heading], AHEAD_Y[candidate.heading]
    x, y, width, height, opens = (
        candidate.x - grid.left,
        candidate.y - grid.top,
        grid.width,
        grid.height,
        candidate.kind == OPEN_DOOR_AHEAD,
    )
    for depth in range(mask.sight):
        mask.shown[depth] = 0
    gain(mask, x, y, candidate.heading, opens)
    sides = scratch.stock.sides * (
        _room_at(scratch, grid, x, y, candidate.heading) == scratch.stock.start_room and not opens
    )
    lit, wall, within, on_side, patch = 0, 0, 0, 0, NO_REGION
    for depth in range(mask.sight):
        shown = mask.shown[depth]
        while shown:
            across, shown = mask.sight // 2 - count_ones(shown - 1 & ~shown), shown & shown - 1
            i, j = x + depth * dx + across * abs(dy), y + depth * dy + across * abs(dx)
            at = min(max(i, 0), width - 1) * height + min(max(j, 0), height - 1)
            solid = mask.bits[at] & SOLID != 0
            lit, wall, patch = lit + 1, wall + solid, patch if patch else scratch.regions.labels[at]
            within += (not solid) & (i > 0) & (i < width - 1) & (j > 0) & (j < height - 1)
            on_side += sides != 0 and sides_of(slot.now.state, i + grid.left, j + grid.top) & sides != 0
    row.ground_lit, row.wall_lit = _log(scratch, lit - wall), _log(scratch, wall)
    row.lit_within_chart, row.lit_on_wanted_side = _log(scratch, within), _log(scratch, on_side)
    row.patch_size = _log(scratch, scratch.regions.rows[patch].size)
    row.patch_is_enclosed = patch != NO_REGION and scratch.regions.rows[patch].on_edge == 0
    row.fog_near, row.fog_far = (
        _fog_share(scratch, grid, x + 3 * dx, y + 3 * dy, 3),
        _fog_share(scratch, grid, x + 4 * dx, y + 4 * dy, 8),
    )


@kernel
def _place(scratch: Scratch, slot: Slot, candidate: Candidate, row: FeatureRow) -> None:
    grid, stock, heading = slot.now.grid, scratch.stock, candidate.heading
    x, y = candidate.x - grid.left, candidate.y - grid.top
    along, along_span, aside, aside_span = (
        (y, grid.height, x, grid.width) if heading & 1 else (x, grid.width, y, grid.height)
    )
    ahead, label = along if heading & 2 else along_span - 1 - along, _room_at(scratch, grid, x, y, heading)
    row.chart_ahead, row.chart_behind = min(ahead, 24) / 8, min(along_span - 1 - ahead, 24) / 8
    row.chart_narrow_side = min(aside, aside_span - 1 - aside, 24) / 8
    row.chart_wide_side = min(max(aside, aside_span - 1 - aside), 24) / 8
    room, row.in_agent_room, row.in_start_room = (
        scratch.regions.rows[label],
        label == stock.agent_room,
        label == stock.start_room,
    )
    row.room_size, row.room_fog = _log(scratch, room.size), _log(scratch, room.fog_beside)
    row.room_open_doors, row.room_shut_doors = min(room.open_doors, 6) / 2, min(room.shut_doors, 6) / 2
    x, y = x + 3 * AHEAD_X[heading], y + 3 * AHEAD_Y[heading]
    row.towards_due = _nearer_by(slot.now.state, x, y, stock.due_i, stock.due_j)
    row.towards_later = _nearer_by(slot.now.state, x, y, stock.later_i, stock.later_j)


@kernel
def _nearer_by(state: State, i: int, j: int, target_i: int, target_j: int) -> float:
    now = abs(state.x - state.left - target_i) + abs(state.y - state.top - target_j)
    return 0.0 if target_i == _FAR else (now - abs(i - target_i) - abs(j - target_j)) / 8


@kernel
def _company(candidates: Array[Candidate], count: int, index: int, row: FeatureRow) -> None:
    x, y, near, to_door, to_doors, doors = candidates[index].x, candidates[index].y, 0, 24, 0, 0
    for other in range(count):
        away = abs(candidates[other].x - x) + abs(candidates[other].y - y)
        is_door = (candidates[other].kind == OPEN_DOOR_AHEAD) & (other != index)
        near, to_door = near + (away <= 4), min(to_door, away if is_door else to_door)
        to_doors, doors = to_doors + away * is_door, doors + is_door
    row.candidates_near, row.to_other_door = near / count, to_door / 12
    row.to_all_doors = min(to_doors / doors, 36.0) / 12 if doors else 0.0
