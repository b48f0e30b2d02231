"""Predicts where the things that the goal needs, and that have not been seen, probably are."""

from typing import Annotated

from fogplan_core.engine.slot import PortSlot
from fogplan_core.kernel import kernel
from fogplan_core.record import Floats, Record
from fogplan_ranker.atlas.canvas import MAX_CANVAS_CELLS, Canvas, paint
from fogplan_ranker.atlas.evidence import Evidence, gather
from fogplan_ranker.atlas.matching import Match, is_too_large, match
from fogplan_ranker.atlas.mixture import CONTEXTS, WANTED_TOOL, WANTS, Mixture
from fogplan_ranker.atlas.rooms import Rooms, find_rooms, rooms_beside
from fogplan_ranker.precision import single
from fogplan_ranker.regions import NO_REGION

# The share of the target distribution that goes to a tool that is surely needed.
_TOOL_FIRST = 0.9
# The chance that a lock without its tool is in the way, where the atlas expects none to be.
_LOCK_MATTERS = 0.3
_REFUTED, _NEGLIGIBLE = 2e-4, 1e-6


class MissingTargets(Record):
    """What the goal needs now and the map does not hold."""

    wants: int  # a bit for each kind of thing that is due
    any_tool: bool
    tool_of_a_lock: bool


class Forecast(Record):
    missing_targets: MissingTargets
    target_left: float  # the share of the target's prior mass that is still unseen
    tool_share: float  # of `plan_header`
    shares: Annotated[Floats, WANTS]  # of `plan_header`, for each unit of a cell's `wanted`
    evidence: Evidence
    match: Match
    canvas: Canvas
    rooms: Rooms
    plan_header: Annotated[Floats, MAX_CANVAS_CELLS]  # by cell, of the next target


@kernel
def predict(forecast: Forecast, mixture: Mixture, slot: PortSlot) -> bool:
    """Fill the forecast, whose `missing_targets` the caller has set. False if no layout in the atlas fits."""
    if is_too_large(mixture, slot.now.grid) or not gather(forecast.evidence, slot):
        return False
    return _predict_from(forecast, mixture, slot, False) or _predict_from(forecast, mixture, slot, True)


@kernel
def _predict_from(forecast: Forecast, mixture: Mixture, slot: PortSlot, mirrored: bool) -> bool:
    """As `predict`, from the atlas's own layouts or else from their mirror images."""
    evidence, found, canvas = forecast.evidence, forecast.match, forecast.canvas
    if not (
        match(found, mixture, evidence, mirrored) and paint(canvas, mixture, found, evidence, slot.now.grid)
    ):
        return False
    find_rooms(forecast.rooms, canvas, slot)
    _weigh_rooms(forecast, mixture)
    _weigh_target_kinds(forecast)
    # The target is not where the atlas was sure it would be, so the match is false.
    if forecast.missing_targets.wants and forecast.target_left < _REFUTED:
        return False
    _fill_target_probabilities(forecast)
    _propagate_to_neighbours(forecast.rooms, canvas, False)
    _propagate_to_neighbours(forecast.rooms, canvas, True)
    return True


@kernel
def _weigh_rooms(forecast: Forecast, mixture: Mixture) -> None:
    rooms, found, best = forecast.rooms, forecast.match, 0
    for index in range(found.count):
        best = index if found.alignments[index].weight > found.alignments[best].weight else best
    first = found.alignments[best].layout_class * WANTS * CONTEXTS
    for label in range(rooms.count):
        room = rooms.rows[label]
        for want in range(WANTS):
            room.odds[want] = mixture.odds[first + want * CONTEXTS + room.context]


@kernel
def _weigh_target_kinds(forecast: Forecast) -> None:
    canvas, rooms, missing_targets, shares = (
        forecast.canvas,
        forecast.rooms,
        forecast.missing_targets,
        forecast.shares,
    )
    door = thing = place = tool = single(0)
    for at in range(canvas.width * canvas.height):
        wanted, odds = canvas.cells[at].wanted, rooms.rows[rooms.labels[at]].odds
        door, thing = door + wanted[0] * odds[0], thing + wanted[1] * odds[1]
        place, tool = place + wanted[2] * odds[2], tool + wanted[3] * odds[3]
    target = (
        door * (missing_targets.wants & 1)
        + thing * (missing_targets.wants >> 1 & 1)
        + place * (missing_targets.wants >> 2 & 1)
    )
    need = (
        min(tool / max(target, tool, _NEGLIGIBLE), 1.0)
        if missing_targets.any_tool and target > _NEGLIGIBLE
        else 0.0
    )
    if missing_targets.tool_of_a_lock and tool > 0:
        need = need + (1 - need) * _LOCK_MATTERS if target > _NEGLIGIBLE else 1.0
    forecast.target_left, forecast.tool_share = target, need * _TOOL_FIRST if target > _NEGLIGIBLE else need
    for want in range(WANTED_TOOL):
        shares[want] = (
            (missing_targets.wants >> want & 1) * (1 - forecast.tool_share) / max(target, _NEGLIGIBLE)
        )
    shares[WANTED_TOOL] = forecast.tool_share / tool if need else 0.0


@kernel
def _fill_target_probabilities(forecast: Forecast) -> None:
    canvas, rooms, plan_header = forecast.canvas, forecast.rooms, forecast.plan_header
    for label in range(rooms.count):
        for want in range(WANTS):
            rooms.rows[label].odds[want] *= forecast.shares[want]
    for i in range(canvas.width):
        # Summed by runs, since a sum in memory would stall on every cell.
        label, run = 0, single(0)
        for at in range(i * canvas.height, (i + 1) * canvas.height):
            if rooms.labels[at] != label:
                rooms.rows[label].plan_header += run
                label, run = rooms.labels[at], single(0)
            wanted, odds = canvas.cells[at].wanted, rooms.rows[label].odds
            plan_header[at] = (wanted[0] * odds[0] + wanted[1] * odds[1]) + (
                wanted[2] * odds[2] + wanted[3] * odds[3]
            )
            run += plan_header[at]
    # A wanted door belongs to the rooms on both its sides.
    for index in range(canvas.opening_count):
        at = canvas.openings[index]
        one, other = rooms_beside(rooms, canvas, at)
        rooms.rows[one].plan_header += plan_header[at]
        rooms.rows[other].plan_header += plan_header[at]
    rooms.rows[NO_REGION].plan_header = 0


@kernel
def _propagate_to_neighbours(rooms: Rooms, canvas: Canvas, further: bool) -> None:
    """Add up each room's `next_door`, or with `further` its `further`, over its possible openings."""
    for index in range(canvas.opening_count):
        at = canvas.openings[index]
        first, second = rooms_beside(rooms, canvas, at)
        one, other, cell = rooms.rows[first], rooms.rows[second], canvas.cells[at]
        chance = (cell.passable + cell.door) * (
            first != second and first != NO_REGION and second != NO_REGION
        )
        if further:
            one.further += chance * max(other.next_door - chance * one.plan_header, 0.0)
            other.further += chance * max(one.next_door - chance * other.plan_header, 0.0)
        else:
            one.next_door += chance * other.plan_header
            other.next_door += chance * one.plan_header
