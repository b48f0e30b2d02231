"""Kernels that check a call's records, and copy them to and from the slots that wait for them."""

from fogplan_core.belief.view import ViewHeader
from fogplan_core.engine.phases import CHECKED, DIAGNOSE, SCREEN
from fogplan_core.engine.slot import MoveRecord, PortSlot, PortSlots
from fogplan_core.inputs import MAYBE_ENDED, Input
from fogplan_core.kernel import entry, kernel
from fogplan_core.kernel_ops import assign, copy, inside
from fogplan_core.limits import MAX_COORDINATE, MAX_MAP_SIDE, MAX_STEP, MAX_VIEW_SIDE
from fogplan_core.record import Array, Bytes
from fogplan_core.world.actions import DONE, NO_ACTION
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import NOTHING, TILE_COUNT

SOUND = -1  # otherwise, the index of the first record that is not
# A full view is given a border of wall.
WIDEST_VIEW = MAX_VIEW_SIDE + 2
_LARGEST_DIMENSION = 1 << 20


@entry
def check_inputs(inputs: Array[Input], images: Bytes) -> int:
    """Only what the planner takes on trust: it names the other faults itself."""
    for index in range(len(inputs)):
        given = inputs[index]
        if not (
            min(given.offset, given.width, given.height, given.channels) >= 0
            and max(given.width, given.height, given.channels) <= _LARGEST_DIMENSION
            and given.offset + given.width * given.height * given.channels <= len(images)
            and 0 <= given.ended <= 1
            and 0 <= given.outcome <= MAYBE_ENDED
        ):
            return index
    return SOUND


@entry
def write_views(slots: PortSlots, phases: Bytes, rows: Array[ViewHeader], cells: Bytes) -> int:
    """Returns how many cells there are, and writes them if `cells` is large enough."""
    count, at = 0, 0
    for index in range(len(slots)):
        if phases[index] == SCREEN:
            seen = slots[index].seen
            assign(rows[count], seen)
            if at + seen.width * seen.height <= len(cells):
                copy(inside(cells, at, cells), slots[index].tiles, 0, seen.width * seen.height)
            count, at = count + 1, at + seen.width * seen.height
    return at


@entry
def read_views(slots: PortSlots, rows: Array[ViewHeader], cells: Bytes) -> int:
    """Into the first slots. A view that its slot has no room for counts as unsound."""
    at = 0
    for index in range(len(rows)):
        slot, seen = slots[index], rows[index]
        size, faults = seen.width * seen.height, 0
        if not _is_sighting(slot, seen) or at + size > len(cells) or size > len(slot.tiles):
            return index
        for cell in range(size):
            slot.tiles[cell] = cells[at + cell]
            faults += slot.setting.world.traits[cells[at + cell]] == 0
        if faults:
            return index
        assign(slot.seen, seen)
        at += size
    return SOUND


@kernel
def _is_sighting(slot: PortSlot, seen: ViewHeader) -> bool:
    world = slot.setting.world
    is_partial = seen.width == seen.height == 2 * seen.column + 1 == seen.row + 1
    return (
        min(seen.width, seen.height) >= 3
        and max(seen.width, seen.height) <= WIDEST_VIEW
        and (is_partial or (0 < seen.column < seen.width - 1 and 0 < seen.row < seen.height - 1))
        and ANY <= seen.direction <= 3
        and (seen.hand == ANY or (NOTHING <= seen.hand < TILE_COUNT and world.traits[seen.hand] != 0))
        and NO_ACTION <= seen.sent <= DONE
        and NO_ACTION <= seen.number < world.action_count
        and 0 <= seen.outcome <= MAYBE_ENDED
    )


@entry
def write_moves(slots: PortSlots, phases: Bytes, moves: Array[MoveRecord]) -> None:
    """Of the first slots. One that has a verdict instead gets NO_ACTION."""
    for index in range(len(moves)):
        if phases[index] == DIAGNOSE:
            moves[index].action = NO_ACTION
        else:
            assign(moves[index], slots[index].move)


@entry
def read_moves(slots: PortSlots, phases: Bytes, moves: Array[MoveRecord]) -> int:
    """Into the first slots that wait in SCREEN, which go on as a monitor would send them."""
    count = 0
    for index in range(len(slots)):
        if phases[index] == SCREEN and count < len(moves):
            move = moves[count]
            if not _is_move(slots[index], move):
                return count
            assign(slots[index].move, move)
            phases[index], count = DIAGNOSE if move.action == NO_ACTION else CHECKED, count + 1
    return SOUND


@kernel
def _is_move(slot: PortSlot, move: MoveRecord) -> bool:
    state, run = slot.now.state, move.blind_run
    return move.action == NO_ACTION or (
        0 <= move.action <= DONE
        and 0 <= move.heading | run.heading <= 3
        and max(abs(move.x - state.x), abs(move.y - state.y)) <= MAX_MAP_SIDE
        and max(abs(run.x), abs(run.y)) <= MAX_COORDINATE
        and min(run.length, run.first_step, run.unchecked) >= 0
        and max(run.length, run.first_step, run.unchecked) <= MAX_STEP
    )
