"""From a belief to where the things that it lacks probably are."""

from typing import Annotated

from fogplan_core.belief.slot import Slot
from fogplan_core.kernel import kernel
from fogplan_core.record import Floats, Record
from fogplan_ranker.atlas.canvas import MOST_CELLS, Canvas, paint
from fogplan_ranker.atlas.evidence import Evidence, gather
from fogplan_ranker.atlas.matching import Match, match
from fogplan_ranker.atlas.rooms import Rooms, find_rooms, rooms_beside
from fogplan_ranker.atlas.sheets import CONTEXTS, WANTED_TOOL, WANTS, Book
from fogplan_ranker.precision import single
from fogplan_ranker.regions import NO_REGION

# How much a tool that is surely needed outweighs what it is needed for.
_TOOL_FIRST = 0.9
# The chance that a lock without its tool is in the way, where the atlas expects none to be.
_LOCK_MATTERS = 0.3
_REFUTED, _NEGLIGIBLE = 2e-4, 1e-6


class Lack(Record):
    """What the map does not hold."""

    wants: int  # a bit for each kind of thing that is due
    any_tool: bool
    tool_of_a_lock: bool


class Forecast(Record):
    lack: Lack
    target_left: float  # of what the atlas expected, the part that is still in the fog
    tool_share: float  # of `plan_header`
    shares: Annotated[Floats, WANTS]  # of `plan_header`, for each unit of a cell's `wanted`
    evidence: Evidence
    match: Match
    canvas: Canvas
    rooms: Rooms
    plan_header: Annotated[Floats, MOST_CELLS]  # the chance that a cell holds what should be found next


@kernel
def predict(forecast: Forecast, book: Book, slot: Slot) -> bool:
    """Given its `lack`. False if the world is unlike all in the atlas."""
    evidence, found, canvas = forecast.evidence, forecast.match, forecast.canvas
    if not gather(evidence, slot) or not match(found, book, evidence):
        return False
    if not paint(canvas, book, found, evidence, slot.now.grid):
        return False
    find_rooms(forecast.rooms, canvas, slot)
    _weigh_rooms(forecast, book)
    _share_out(forecast)
    # What was surely in one place, and is not there, shows that the likeness was false.
    if forecast.lack.wants and forecast.target_left < _REFUTED:
        return False
    _take_aim(forecast)
    _look_next_door(forecast.rooms, canvas, False)
    _look_next_door(forecast.rooms, canvas, True)
    return True


@kernel
def _weigh_rooms(forecast: Forecast, book: Book) -> None:
    rooms, found, best = forecast.rooms, forecast.match, 0
    for index in range(found.count):
        best = index if found.placings[index].weight > found.placings[best].weight else best
    first = found.placings[best].sheet * WANTS * CONTEXTS
    for label in range(rooms.count):
        room = rooms.rows[label]
        for want in range(WANTS):
            room.odds[want] = book.odds[first + want * CONTEXTS + room.context]


@kernel
def _share_out(forecast: Forecast) -> None:
    canvas, rooms, lack, shares = forecast.canvas, forecast.rooms, forecast.lack, forecast.shares
    door = thing = place = tool = single(0)
    for at in range(canvas.width * canvas.height):
        wanted, odds = canvas.cells[at].wanted, rooms.rows[rooms.labels[at]].odds
        door, thing = door + wanted[0] * odds[0], thing + wanted[1] * odds[1]
        place, tool = place + wanted[2] * odds[2], tool + wanted[3] * odds[3]
    target = door * (lack.wants & 1) + thing * (lack.wants >> 1 & 1) + place * (lack.wants >> 2 & 1)
    need = min(tool / max(target, tool, _NEGLIGIBLE), 1.0) if lack.any_tool and target > _NEGLIGIBLE else 0.0
    if lack.tool_of_a_lock and tool > 0:
        need = need + (1 - need) * _LOCK_MATTERS if target > _NEGLIGIBLE else 1.0
    forecast.target_left, forecast.tool_share = target, need * _TOOL_FIRST if target > _NEGLIGIBLE else need
    for want in range(WANTED_TOOL):
        shares[want] = (lack.wants >> want & 1) * (1 - forecast.tool_share) / max(target, _NEGLIGIBLE)
    shares[WANTED_TOOL] = forecast.tool_share / tool if need else 0.0


@kernel
def _take_aim(forecast: Forecast) -> None:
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
def _look_next_door(rooms: Rooms, canvas: Canvas, further: bool) -> None:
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
