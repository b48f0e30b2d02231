"""What the model is told of each candidate. All of it comes from the belief and the goal."""

from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.frontier import frontier_score
from fogplan_core.goal import Goal, Side
from fogplan_core.kernel import kernel, wide
from fogplan_core.ports import (
    DISTANCE,
    GAIN,
    HEADING,
    KIND,
    OPEN_BOX_AHEAD,
    OPEN_DOOR_AHEAD,
    Candidates,
    RankQuery,
    X,
    Y,
)
from fogplan_core.sight import FOG, SOLID, Outlook, gain, outlook, windows
from fogplan_core.tiles import DOORS, GOAL, KEY, LANDMARKS, LOCKED_DOOR, NOTHING, PORTABLE, UNSEEN, Tiles
from fogplan_ranker.regions import FOG_BESIDE, NO_REGION, ON_EDGE, OPEN_DOORS, SHUT_DOORS, SIZE, find_regions

Features: TypeAlias = NDArray[np.float32]

# Raise it whenever a feature changes its meaning or place: checkpoints are refused across versions.
FEATURE_VERSION = 1
FEATURE_NAMES = (
    # Getting there.
    "frontier_score", "extra_distance", "log_distance", "log_gain", "detour", "ahead_of_agent",
    "same_heading",
    # What is done there.
    "opens_door", "opens_lock", "opens_box",
    # What it may show.
    "ground_lit", "wall_lit", "lit_within_chart", "lit_on_wanted_side", "patch_size", "patch_is_enclosed",
    "fog_near", "fog_far",
    # Where it is.
    "chart_ahead", "chart_behind", "chart_narrow_side", "chart_wide_side",
    "in_agent_room", "in_start_room", "room_size", "room_fog", "room_open_doors", "room_shut_doors",
    "candidates_near", "to_other_door", "to_all_doors", "towards_due", "towards_later",
    # The same for all candidates.
    "agent_room_fog", "agent_room_shut_doors", "agent_in_start_room", "log_step", "log_known", "doors_seen",
    "objects_seen", "door_missing", "object_missing", "goal_missing", "key_missing", "due_is_known",
    "side_wanted", "later_missing", "hand_full",
)  # fmt: skip
FEATURE_COUNT = len(FEATURE_NAMES)
FRONTIER_SCORE = FEATURE_NAMES.index("frontier_score")
_SHARED = FEATURE_NAMES.index("agent_room_fog")

# Columns of a description that an unmet clause names.
_KINDS, _COLOUR, _SIDE, _DUE = range(4)
_LEFT, _RIGHT, _FRONT, _BEHIND = (int(side) for side in Side)
_WIDEST_SIGHT = 11
_FAR = 1 << 20


def features_of(query: RankQuery) -> Features:
    """[candidates, FEATURE_COUNT], each of the order of 1."""
    belief, candidates = query
    chart, (x, y, heading) = belief.chart, belief.pose
    return _features(
        chart.tiles,
        outlook(chart.tiles, chart.seen_at, belief.stale_before, False),
        chart.left,
        chart.top,
        (x - chart.left, y - chart.top, heading),
        (belief.hand, belief.step, belief.start_heading, min(belief.sight, _WIDEST_SIGHT)),
        _wanted(belief.goal, belief.progress),
        candidates,
    )


@lru_cache(maxsize=4096)
def _wanted(goal: Goal, progress: int) -> NDArray[np.int64]:
    rows: list[tuple[int, int, int, bool]] = []
    for stage in goal.stages:
        due = not rows
        for clause in stage:
            for each in filter(None, () if progress & 1 else (clause.subject, clause.beside)):
                rows.append((each.kinds, -1 if each.colour is None else each.colour, each.side or 0, due))
            progress >>= 1
    return np.array(rows, np.int64).reshape(len(rows), _DUE + 1)


@kernel
def _fits(wanted: NDArray[np.int64], row: int, tile: int) -> bool:
    return wide(wanted[row, _KINDS]) >> (tile >> 3) & 1 != 0 and wanted[row, _COLOUR] in (-1, tile & 7)


@kernel
def _log(count: int) -> float:
    return float(np.log1p(max(count, 0))) / 3


@kernel
def _take_stock(
    tiles: Tiles, x: int, y: int, hand: int, wanted: NDArray[np.int64], shared: Features
) -> tuple[int, int, int, int, int]:
    """Fills the features from "log_known" on. Returns the nearest due and later match, and the sides due."""
    known, doors, objects, locks, found = 0, 0, 0, 0, 0
    keys = 1 << (hand & 7) if hand >> 3 == KEY else 0
    due_x, due_y, later_x, later_y = _FAR, _FAR, _FAR, _FAR
    held = 0
    for row in range(len(wanted)):
        held |= _fits(wanted, row, hand) << row
    for i in range(tiles.shape[0]):
        for j in range(tiles.shape[1]):
            tile = wide(tiles[i, j])
            known += tile != UNSEEN
            if not LANDMARKS >> (tile >> 3) & 1:
                continue
            doors += DOORS >> (tile >> 3) & 1
            objects += PORTABLE >> (tile >> 3) & 1
            locks |= (tile >> 3 == LOCKED_DOOR) << (tile & 7)
            keys |= (tile >> 3 == KEY) << (tile & 7)
            for row in range(len(wanted)):
                if wanted[row, _SIDE] or held >> row & 1 or not _fits(wanted, row, tile):
                    continue
                found |= 1 << row
                if not wanted[row, _DUE]:
                    if abs(i - x) + abs(j - y) < abs(later_x - x) + abs(later_y - y):
                        later_x, later_y = i, j
                elif abs(i - x) + abs(j - y) < abs(due_x - x) + abs(due_y - y):
                    due_x, due_y = i, j
    missing, later_missing, sides = 0, 0, 0
    for row in range(len(wanted)):
        if not (found | held) >> row & 1:
            missing |= wanted[row, _KINDS] * wanted[row, _DUE]
            later_missing += not wanted[row, _DUE]
            sides |= wanted[row, _DUE] << wanted[row, _SIDE]
    values = (
        _log(known) - 1,
        _log(doors),
        _log(objects),
        1.0 * (missing & DOORS != 0),
        1.0 * (missing & PORTABLE != 0),
        1.0 * (missing >> GOAL & 1),
        1.0 * (locks & ~keys != 0),
        1.0 * (due_x != _FAR),
        1.0 * (sides > 1),
        later_missing / 2,
        1.0 * (hand != NOTHING),
    )
    for index in range(len(values)):
        shared[len(shared) - len(values) + index] = values[index]
    return due_x, due_y, later_x, later_y, sides


@kernel
def _fog_sums(bits: Outlook) -> NDArray[np.int32]:
    sums = np.zeros((bits.shape[0] + 1, bits.shape[1] + 1), np.int32)
    for i in range(bits.shape[0]):
        for j in range(bits.shape[1]):
            sums[i + 1, j + 1] = sums[i, j + 1] + sums[i + 1, j] - sums[i, j] + (not bits[i, j] & FOG)
    return sums


@kernel
def _fog_share(sums: NDArray[np.int32], x: int, y: int, radius: int) -> float:
    width, height = sums.shape[0] - 1, sums.shape[1] - 1
    low_x, high_x = min(max(x - radius, 0), width), min(max(x + radius + 1, 0), width)
    low_y, high_y = min(max(y - radius, 0), height), min(max(y + radius + 1, 0), height)
    seen = wide(sums[high_x, high_y] - sums[low_x, high_y] - sums[high_x, low_y] + sums[low_x, low_y])
    return 1 - seen / ((2 * radius + 1) * (2 * radius + 1))


@kernel
def _nearer_by(x: int, y: int, to_x: int, to_y: int, target_x: int, target_y: int) -> float:
    if target_x == _FAR:
        return 0.0
    return (abs(x - target_x) + abs(y - target_y) - abs(to_x - target_x) - abs(to_y - target_y)) / 8


@kernel
def _features(
    tiles: Tiles,
    bits: Outlook,
    left: int,
    top: int,
    pose: tuple[int, int, int],
    episode: tuple[int, int, int, int],
    wanted: NDArray[np.int64],
    candidates: Candidates,
) -> Features:
    (agent_x, agent_y, agent_heading), (hand, step, start_heading, sight) = pose, episode
    width, height = tiles.shape
    labels, regions = find_regions(tiles, bits)
    rows, shown, sums = windows(bits, sight), np.empty(sight, np.int64), _fog_sums(bits)
    start_room = wide(labels[-left, -top]) if 0 <= -left < width and 0 <= -top < height else NO_REGION
    agent_room = wide(labels[agent_x, agent_y])
    if agent_room == NO_REGION:
        agent_room = labels[agent_x + AHEAD_X[agent_heading], agent_y + AHEAD_Y[agent_heading]]

    features = np.empty((len(candidates), FEATURE_COUNT), np.float32)
    shared = np.empty(FEATURE_COUNT - _SHARED, np.float32)
    shared[0], shared[1] = _log(regions[agent_room, FOG_BESIDE]), regions[agent_room, SHUT_DOORS] / 2
    shared[2], shared[3] = agent_room == start_room, _log(step)
    due_x, due_y, later_x, later_y, sides = _take_stock(tiles, agent_x, agent_y, hand, wanted, shared)
    best, nearest = -np.inf, 1 << 62
    for index in range(len(candidates)):
        best = max(best, frontier_score(candidates, index))
        nearest = min(nearest, wide(candidates[index, DISTANCE]))

    for index in range(len(candidates)):
        x, y = wide(candidates[index, X]) - left, wide(candidates[index, Y]) - top
        heading, kind = wide(candidates[index, HEADING]), wide(candidates[index, KIND])
        distance, dx, dy = wide(candidates[index, DISTANCE]), AHEAD_X[heading], AHEAD_Y[heading]
        room = wide(labels[x, y]) or wide(labels[x + dx, y + dy])

        for depth in range(sight):
            shown[depth] = 0
        gain(rows, height, sight, (x * height + y) * 4 + heading, kind == OPEN_DOOR_AHEAD, shown)
        ground, wall, inside, on_side, patch = 0, 0, 0, 0, NO_REGION
        for depth in range(sight):
            for bit in range(sight if shown[depth] else 0):
                if not shown[depth] >> bit & 1:
                    continue
                across = sight // 2 - bit
                i, j = x + depth * dx + across * abs(dy), y + depth * dy + across * abs(dx)
                near_i, near_j = min(max(i, 0), width - 1), min(max(j, 0), height - 1)
                solid = bits[near_i, near_j] & SOLID != 0
                ground, wall = ground + (not solid), wall + solid
                inside += not solid and 0 < i < width - 1 and 0 < j < height - 1
                patch = patch or wide(labels[near_i, near_j])
                forward = (i + left) * AHEAD_X[start_heading] + (j + top) * AHEAD_Y[start_heading]
                right = (j + top) * AHEAD_X[start_heading] - (i + left) * AHEAD_Y[start_heading]
                on = (
                    (right < 0) << _LEFT
                    | (right > 0) << _RIGHT
                    | (forward > 0) << _FRONT
                    | (forward < 0) << _BEHIND
                )
                on_side += on & sides != 0 and room == start_room and kind != OPEN_DOOR_AHEAD

        near, to_door, to_doors, doors = 0, 24, 0, 0
        for other in range(len(candidates)):
            apart = abs(candidates[other, X] - left - x) + abs(candidates[other, Y] - top - y)
            near += apart <= 4
            if candidates[other, KIND] == OPEN_DOOR_AHEAD and other != index:
                to_door, to_doors, doors = min(to_door, apart), to_doors + apart, doors + 1
        along, along_span, aside, aside_span = (y, height, x, width) if heading & 1 else (x, width, y, height)
        chart_ahead = along if heading & 2 else along_span - 1 - along
        forward = (x - agent_x) * AHEAD_X[agent_heading] + (y - agent_y) * AHEAD_Y[agent_heading]
        errand = (
            max(frontier_score(candidates, index) - best, -16.0) / 2,
            min(distance - nearest, 80) / 10,
            _log(distance),
            _log(candidates[index, GAIN]),
            _log(distance - abs(x - agent_x) - abs(y - agent_y)),
            min(max(forward, -8), 8) / 8,
            1.0 * (dx * AHEAD_X[agent_heading] + dy * AHEAD_Y[agent_heading]),
            1.0 * (kind == OPEN_DOOR_AHEAD),
            1.0 * (kind == OPEN_DOOR_AHEAD and tiles[x + dx, y + dy] >> 3 == LOCKED_DOOR),
            1.0 * (kind == OPEN_BOX_AHEAD),
        )
        view = (
            _log(ground),
            _log(wall),
            _log(inside),
            _log(on_side),
            _log(regions[patch, SIZE]),
            1.0 * (patch != NO_REGION and regions[patch, ON_EDGE] == 0),
            _fog_share(sums, x + 3 * dx, y + 3 * dy, 3),
            _fog_share(sums, x + 4 * dx, y + 4 * dy, 8),
        )
        place = (
            min(chart_ahead, 24) / 8,
            min(along_span - 1 - chart_ahead, 24) / 8,
            min(aside, aside_span - 1 - aside, 24) / 8,
            min(max(aside, aside_span - 1 - aside), 24) / 8,
            1.0 * (room == agent_room),
            1.0 * (room == start_room),
            _log(regions[room, SIZE]),
            _log(regions[room, FOG_BESIDE]),
            min(regions[room, OPEN_DOORS], 6) / 2,
            min(regions[room, SHUT_DOORS], 6) / 2,
            near / len(candidates),
            to_door / 12,
            min(to_doors / doors, 36.0) / 12 if doors else 0.0,
            _nearer_by(agent_x, agent_y, x + 3 * dx, y + 3 * dy, due_x, due_y),
            _nearer_by(agent_x, agent_y, x + 3 * dx, y + 3 * dy, later_x, later_y),
        )
        for column, value in enumerate(errand + view + place):
            features[index, column] = value
        for column in range(len(shared)):
            features[index, _SHARED + column] = shared[column]
    return features
