"""The features that come from the atlas's forecast."""

import math

from fogplan_core.engine.slot import Candidate, PortSlot
from fogplan_core.kernel import kernel
from fogplan_core.ports import OPEN_DOOR_AHEAD
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import NOWHERE, ahead
from fogplan_ranker.atlas.canvas import IN_A_ROOM, WALLED, Canvas, cell_at
from fogplan_ranker.atlas.distances import STEP, Distances, measure, share_within
from fogplan_ranker.atlas.forecast import Forecast
from fogplan_ranker.atlas.mixture import CODE_WIDTH, HINTED, UNHINTED, WANTED_TOOL, Mixture
from fogplan_ranker.atlas.rooms import rooms_beside
from fogplan_ranker.features.rows import FeatureRow
from fogplan_ranker.features.summary import FAR, MapSummary
from fogplan_ranker.precision import single

_MOST_STEPS, _FURTHEST_WALL = 80, 8


@kernel
def _scaled(chance: float) -> float:
    """A probability on a log scale, which is 0 at 0 and about linear below 1/400."""
    return math.log(single(1) + single(400) * chance) / 3 if chance > 0 else 0.0


@kernel
def _room_faced(forecast: Forecast, x: int, y: int, heading: int, opens: bool) -> int:
    """The room of the pose, or the one behind the opening that it is in or just before."""
    canvas, labels = forecast.canvas, forecast.rooms.labels
    at, step = cell_at(canvas, x, y), ahead(heading, canvas.height)
    if opens or (canvas.kinds[at + step] != IN_A_ROOM and canvas.cells[at + step].passable > 0.5):
        beyond = at + 2 * step
        return labels[beyond] if 0 <= beyond < canvas.width * canvas.height else labels[at]
    return labels[at] or labels[at + step]


@kernel
def summarise_forecast(
    forecast: Forecast,
    distances: Distances,
    mixture: Mixture,
    summary: MapSummary,
    slot: PortSlot,
    shared: FeatureRow,
) -> int:
    """Compute the distances and the features that all candidates share. Returns the agent's room."""
    canvas, found, goal, state = forecast.canvas, forecast.match, summary.goal, slot.now.state
    known = NOWHERE
    if goal.due_i != FAR and not forecast.missing_targets.wants and forecast.tool_share < 0.5:
        known = cell_at(canvas, goal.due_i + state.left, goal.due_j + state.top)
    measure(distances, canvas, forecast.plan_header, known)
    own = _room_faced(forecast, state.x, state.y, state.heading, False)
    own = forecast.rooms.labels[cell_at(canvas, state.x, state.y)] or own
    room = forecast.rooms.rows[own]
    shared.own_room_aim, shared.own_room_aim_next_door = _scaled(room.plan_header), _scaled(room.next_door)
    shared.aim_peak, shared.target_left = _scaled(distances.peak), min(forecast.target_left, 2.0)
    shared.tool_share, shared.hint_given = forecast.tool_share, forecast.rooms.is_hinted
    for index in range(found.count):
        alignment = found.alignments[index]
        shared.certainty += alignment.weight * alignment.weight
        for column in range(CODE_WIDTH):
            shared.code[column] += (
                alignment.weight * mixture.codes[alignment.layout_class * CODE_WIDTH + column]
            )
    return own


@kernel
def add_forecast_features(
    forecast: Forecast,
    distances: Distances,
    summary: MapSummary,
    own_room: int,
    candidate: Candidate,
    row: FeatureRow,
) -> None:
    """Set one candidate's forecast features. `subtract_best` later makes four of them relative."""
    label = _room_faced(
        forecast, candidate.x, candidate.y, candidate.heading, candidate.kind == OPEN_DOOR_AHEAD
    )
    room, row.room_is_own = forecast.rooms.rows[label], label == own_room
    row.room_aim, row.room_is_hinted = (
        _scaled(room.plan_header),
        (room.context == HINTED) - (room.context == UNHINTED),
    )
    row.room_aim_next_door, row.room_aim_further = _scaled(room.next_door), _scaled(room.further)
    _revealed_features(forecast, summary, label, row)
    row.aim_lit_a_step = row.log_aim_lit - math.log(single(candidate.distance + 2)) / 3
    _distance_features(distances, forecast.canvas, candidate, row)
    _direction_features(distances, forecast.canvas, candidate, row)


@kernel
def _revealed_features(forecast: Forecast, summary: MapSummary, label: int, row: FeatureRow) -> None:
    canvas, rooms = forecast.canvas, forecast.rooms
    lit = in_room = tool = openings = beyond = single(0)
    for index in range(summary.lit_count):
        i, j = summary.lit[index].x - canvas.left, summary.lit[index].y - canvas.top
        if not (0 < i < canvas.width - 1 and 0 < j < canvas.height - 1):
            continue
        at = i * canvas.height + j
        cell, plan_header, own = canvas.cells[at], forecast.plan_header[at], rooms.labels[at]
        lit, tool = lit + plan_header, tool + cell.wanted[WANTED_TOOL] * rooms.rows[own].odds[WANTED_TOOL]
        if own == label:
            in_room += plan_header
        elif canvas.kinds[at] == WALLED and cell.passable + cell.door > 0:
            one, other = rooms_beside(rooms, canvas, at)
            if one == label or other == label:
                behind, chance = rooms.rows[one + other - label], cell.passable + cell.door
                in_room, openings, beyond = (
                    in_room + plan_header,
                    openings + chance,
                    beyond + chance * behind.plan_header,
                )
    row.aim_lit, row.log_aim_lit, row.log_aim_lit_in_room = 2 * lit, _scaled(lit), _scaled(in_room)
    row.tool_lit, row.openings_lit, row.aim_beyond_lit = _scaled(tool), min(openings, 4.0), _scaled(beyond)
    row.room_aim_left = _scaled(rooms.rows[label].plan_header - in_room)


@kernel
def _distance_features(distances: Distances, canvas: Canvas, candidate: Candidate, row: FeatureRow) -> None:
    if distances.has_field:
        state = 4 * cell_at(canvas, candidate.x, candidate.y) + candidate.heading
        steps = min(distances.steps[state] / STEP, _MOST_STEPS)
        ahead_steps = distances.steps[state + 4 * ahead(candidate.heading, canvas.height)] / STEP
        # The toggle is in the candidate's distance, and in the toll of its door.
        row.extra_steps = candidate.distance + steps - (candidate.kind == OPEN_DOOR_AHEAD)
        row.steps_onward, row.steps_ahead = steps / 16, min(max(steps - ahead_steps, -2.0), 2.0) / 2


@kernel
def _direction_features(distances: Distances, canvas: Canvas, candidate: Candidate, row: FeatureRow) -> None:
    i, j, heading = candidate.x - canvas.left, candidate.y - canvas.top, candidate.heading
    dx, dy, width, height = AHEAD_X[heading], AHEAD_Y[heading], canvas.width, canvas.height
    sides = (
        share_within(distances, canvas, i + 1, width, 0, height),
        share_within(distances, canvas, 0, width, j + 1, height),
        share_within(distances, canvas, 0, i - 1, 0, height),
        share_within(distances, canvas, 0, width, 0, j - 1),
    )
    behind, aside = sides[heading ^ 2], sides[heading ^ 1] + sides[heading ^ 3]
    row.aim_ahead, row.turns_expected = 2 * sides[heading], 2 * behind + (1 - behind) * aside
    row.straight_gain = distances.across[i] + distances.down[j]
    row.extra_straight_steps = candidate.distance + row.straight_gain + row.turns_expected
    x, y = i + 3 * dx, j + 3 * dy
    row.aim_near = _scaled(share_within(distances, canvas, x - 3, x + 3, y - 3, y + 3))
    row.aim_far = _scaled(share_within(distances, canvas, x + dx - 8, x + dx + 8, y + dy - 8, y + dy + 8))
    at = i * height + j
    row.wall_ahead = _free_run(canvas, at, heading) / 4
    row.wall_aside = min(_free_run(canvas, at, heading ^ 1), _free_run(canvas, at, heading ^ 3)) / 2


@kernel
def _free_run(canvas: Canvas, at: int, heading: int) -> int:
    step, run = ahead(heading, canvas.height), 0
    while run < _FURTHEST_WALL and canvas.kinds[at + (run + 1) * step] != WALLED:
        run += 1
    return run


@kernel
def update_best(best: FeatureRow, row: FeatureRow, is_first: bool) -> None:
    best.extra_steps = row.extra_steps if is_first else min(best.extra_steps, row.extra_steps)
    best.extra_straight_steps = (
        row.extra_straight_steps if is_first else min(best.extra_straight_steps, row.extra_straight_steps)
    )
    best.aim_lit_a_step = row.aim_lit_a_step if is_first else max(best.aim_lit_a_step, row.aim_lit_a_step)
    best.straight_gain = row.straight_gain if is_first else best.straight_gain


@kernel
def subtract_best(best: FeatureRow, row: FeatureRow) -> None:
    row.extra_steps = math.sqrt(min(row.extra_steps - best.extra_steps, 36.0)) / 2
    row.extra_straight_steps = math.sqrt(min(row.extra_straight_steps - best.extra_straight_steps, 64.0)) / 2
    row.aim_lit_a_step = 2 * (row.aim_lit_a_step - best.aim_lit_a_step)
    row.straight_gain = min(max(best.straight_gain - row.straight_gain, -24.0), 24.0) / 6
