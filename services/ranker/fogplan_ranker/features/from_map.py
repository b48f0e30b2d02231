"""One candidate's features that come from the seen map."""

from fogplan_core.belief.records import State, sides_of
from fogplan_core.engine.slot import Candidate, PortSlot
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import count_ones
from fogplan_core.ports import OPEN_BOX_AHEAD, OPEN_DOOR_AHEAD
from fogplan_core.record import Array
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import traits_of
from fogplan_core.world.tables import LOCK
from fogplan_core.world.visibility import SOLID, gain
from fogplan_ranker.features.rows import FeatureRow
from fogplan_ranker.features.summary import FAR, MapSummary, Places, fog_share, log_of, room_at
from fogplan_ranker.regions import NO_REGION


@kernel
def add_map_features(
    summary: MapSummary, slot: PortSlot, candidates: Array[Candidate], index: int, row: FeatureRow
) -> None:
    _travel_features(summary, slot, candidates[index], row)
    _view_features(summary, slot, candidates[index], row)
    _position_features(summary, slot, candidates[index], row)
    _neighbour_features(summary.places, index, row)


@kernel
def _travel_features(summary: MapSummary, slot: PortSlot, candidate: Candidate, row: FeatureRow) -> None:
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
    row.extra_distance = min(candidate.distance - summary.goal.nearest, 80) / 10
    row.log_distance, row.log_gain = log_of(summary, candidate.distance), log_of(summary, candidate.gain)
    row.detour = log_of(summary, candidate.distance - abs(x) - abs(y))
    row.ahead_of_agent, row.same_heading = (
        min(max(x * own_dx + y * own_dy, -8), 8) / 8,
        dx * own_dx + dy * own_dy,
    )
    front = grid.cells[(candidate.x + dx - grid.left) * grid.height + candidate.y + dy - grid.top]
    row.opens_door, row.opens_box = candidate.kind == OPEN_DOOR_AHEAD, candidate.kind == OPEN_BOX_AHEAD
    row.opens_lock = candidate.kind == OPEN_DOOR_AHEAD and traits_of(slot.setting.world, front) & LOCK != 0


@kernel
def _view_features(summary: MapSummary, slot: PortSlot, candidate: Candidate, row: FeatureRow) -> None:
    grid, mask, dx, dy = slot.now.grid, summary.mask, AHEAD_X[candidate.heading], AHEAD_Y[candidate.heading]
    x, y, width, height, opens = (
        candidate.x - grid.left,
        candidate.y - grid.top,
        grid.width,
        grid.height,
        candidate.kind == OPEN_DOOR_AHEAD,
    )
    for depth in range(mask.depth):
        mask.shown[depth] = 0
    gain(mask, x, y, candidate.heading, opens)
    sides = summary.goal.sides * (
        room_at(summary, grid, x, y, candidate.heading) == summary.goal.start_room and not opens
    )
    lit, wall, within, on_side, patch = 0, 0, 0, 0, NO_REGION
    for depth in range(mask.depth):
        shown = mask.shown[depth]
        while shown:
            across, shown = mask.sight // 2 - count_ones(shown - 1 & ~shown), shown & shown - 1
            i, j = x + depth * dx + across * abs(dy), y + depth * dy + across * abs(dx)
            at = min(max(i, 0), width - 1) * height + min(max(j, 0), height - 1)
            solid = mask.bits[at] & SOLID != 0
            summary.lit[lit].x, summary.lit[lit].y = i + grid.left, j + grid.top
            lit, wall, patch = lit + 1, wall + solid, patch if patch else summary.regions.labels[at]
            within += (not solid) & (i > 0) & (i < width - 1) & (j > 0) & (j < height - 1)
            on_side += sides != 0 and sides_of(slot.now.state, i + grid.left, j + grid.top) & sides != 0
    summary.lit_count = lit
    row.ground_lit, row.wall_lit = log_of(summary, lit - wall), log_of(summary, wall)
    row.lit_within_chart, row.lit_on_wanted_side = log_of(summary, within), log_of(summary, on_side)
    row.patch_size = log_of(summary, summary.regions.rows[patch].area)
    row.patch_is_enclosed = patch != NO_REGION and summary.regions.rows[patch].on_edge == 0
    row.fog_near, row.fog_far = (
        fog_share(summary, grid, x + 3 * dx, y + 3 * dy, 3),
        fog_share(summary, grid, x + 4 * dx, y + 4 * dy, 8),
    )


@kernel
def _position_features(summary: MapSummary, slot: PortSlot, candidate: Candidate, row: FeatureRow) -> None:
    grid, goal, heading = slot.now.grid, summary.goal, candidate.heading
    x, y = candidate.x - grid.left, candidate.y - grid.top
    along, along_span, aside, aside_span = (
        (y, grid.height, x, grid.width) if heading & 1 else (x, grid.width, y, grid.height)
    )
    ahead, label = along if heading & 2 else along_span - 1 - along, room_at(summary, grid, x, y, heading)
    row.chart_ahead, row.chart_behind = min(ahead, 24) / 8, min(along_span - 1 - ahead, 24) / 8
    row.chart_narrow_side = min(aside, aside_span - 1 - aside, 24) / 8
    row.chart_wide_side = min(max(aside, aside_span - 1 - aside), 24) / 8
    room, row.in_agent_room, row.in_start_room = (
        summary.regions.rows[label],
        label == goal.agent_room,
        label == goal.start_room,
    )
    row.room_size, row.room_fog = log_of(summary, room.area), log_of(summary, room.fog_beside)
    row.room_open_doors, row.room_shut_doors = min(room.open_doors, 6) / 2, min(room.shut_doors, 6) / 2
    x, y = x + 3 * AHEAD_X[heading], y + 3 * AHEAD_Y[heading]
    row.towards_due = _nearer_by(slot.now.state, x, y, goal.due_i, goal.due_j)
    row.towards_later = _nearer_by(slot.now.state, x, y, goal.later_i, goal.later_j)


@kernel
def _nearer_by(state: State, i: int, j: int, target_i: int, target_j: int) -> float:
    now = abs(state.x - state.left - target_i) + abs(state.y - state.top - target_j)
    return 0.0 if target_i == FAR else (now - abs(i - target_i) - abs(j - target_j)) / 8


@kernel
def list_places(places: Places, candidates: Array[Candidate], count: int) -> None:
    """Copy the candidates' cells into columns, which a loop reads several at a time."""
    places.count, places.door_count = count, 0
    for index in range(count):
        places.x[index], places.y[index] = candidates[index].x, candidates[index].y
        places.doors[places.door_count] = index
        places.door_count += candidates[index].kind == OPEN_DOOR_AHEAD


@kernel
def _neighbour_features(places: Places, index: int, row: FeatureRow) -> None:
    x, y, near, to_door, to_doors, doors = places.x[index], places.y[index], 0, 24, 0, 0
    for other in range(places.count):
        near += abs(places.x[other] - x) + abs(places.y[other] - y) <= 4
    for door in range(places.door_count):
        other = places.doors[door]
        away = abs(places.x[other] - x) + abs(places.y[other] - y)
        to_door = min(to_door, away if other != index else to_door)
        to_doors, doors = to_doors + away, doors + (other != index)
    row.candidates_near, row.to_other_door = near / places.count, to_door / 12
    row.to_all_doors = min(to_doors / doors, 36.0) / 12 if doors else 0.0
