"""Kernels that validate the records of a packed call, and copy them to and from slots."""

from fogplan_core.belief.layout import Layout
from fogplan_core.belief.ledger import OptionalBlindRun
from fogplan_core.belief.records import BlindRunRecord
from fogplan_core.belief.schema import schema_of
from fogplan_core.belief.validation import Check, checks_of, passes
from fogplan_core.belief.view import ViewHeader
from fogplan_core.engine.phases import CHECKED, DIAGNOSE, SCREEN
from fogplan_core.engine.slot import MoveRecord, PortSlot, PortSlots
from fogplan_core.inputs import COUNTER_BYTES, MAYBE_ENDED, PREVIEW, Input
from fogplan_core.kernel import entry, kernel
from fogplan_core.kernel_ops import assign, bytes_of, copy, inside, words_in
from fogplan_core.limits import MAX_MAP_SIDE, MAX_VIEW_SIDE
from fogplan_core.record import Array, Bytes
from fogplan_core.world.actions import DONE, NO_ACTION
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import NOTHING, TILE_COUNT

ALL_VALID = -1  # in place of the index of an invalid record
# A full view is given a border of wall.
WIDEST_VIEW = MAX_VIEW_SIDE + 2
_LARGEST_DIMENSION = 1 << 20
BLIND_RUN_CHECKS = checks_of(Layout(schema_of(OptionalBlindRun), BlindRunRecord).numbers)  # for `read_moves`


@entry
def check_inputs(inputs: Array[Input], images: Bytes) -> int:
    """Returns the index of the first input that kernels could not read safely, or ALL_VALID.

    The planner reports every other fault itself, with a message.
    """
    for index in range(len(inputs)):
        given = inputs[index]
        if not (
            min(given.offset, given.width, given.height, given.channels, given.counters) >= 0
            and max(given.width, given.height, given.channels) <= _LARGEST_DIMENSION
            and given.offset + given.width * given.height * given.channels + COUNTER_BYTES * given.counters
            <= len(images)
            and 0 <= given.ended <= PREVIEW
            and 0 <= given.outcome <= MAYBE_ENDED
        ):
            return index
    return ALL_VALID


@entry
def write_views(slots: PortSlots, phases: Bytes, rows: Array[ViewHeader], cells: Bytes) -> int:
    """Copy out the view of each slot in SCREEN. Returns their total cells, and writes those if they fit."""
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
    """Copy views into the first slots. Returns the index of the first invalid one, or ALL_VALID.

    A view that is larger than its slot's capacity is invalid.
    """
    at = 0
    for index in range(len(rows)):
        slot, seen = slots[index], rows[index]
        size, faults = seen.width * seen.height, 0
        if not _is_valid_header(slot, seen) or at + size > len(cells) or size > len(slot.tiles):
            return index
        for cell in range(size):
            slot.tiles[cell] = cells[at + cell]
            faults += slot.setting.world.traits[cells[at + cell]] == 0
        if faults:
            return index
        assign(slot.seen, seen)
        at += size
    return ALL_VALID


@kernel
def _is_valid_header(slot: PortSlot, seen: ViewHeader) -> bool:
    world = slot.setting.world
    return (
        min(seen.width, seen.height) >= 3
        and max(seen.width, seen.height) <= WIDEST_VIEW
        and 0 < seen.column < seen.width - 1
        and 0 < seen.row < seen.height
        and ANY <= seen.direction <= 3
        and (seen.hand == ANY or (NOTHING <= seen.hand < TILE_COUNT and world.traits[seen.hand] != 0))
        and NO_ACTION <= seen.sent <= DONE
        and NO_ACTION <= seen.number < world.action_count
        and 0 <= seen.outcome <= MAYBE_ENDED
    )


@entry
def write_moves(slots: PortSlots, phases: Bytes, moves: Array[MoveRecord]) -> None:
    """Copy out the moves of the first slots. A slot that has a verdict instead gets NO_ACTION."""
    for index in range(len(moves)):
        if phases[index] == DIAGNOSE:
            moves[index].action = NO_ACTION
        else:
            assign(moves[index], slots[index].move)


@entry
def read_moves(slots: PortSlots, phases: Bytes, moves: Array[MoveRecord], run_checks: Array[Check]) -> int:
    """Copy moves into the first slots in SCREEN, and set their phases as a local monitor would.

    Returns the index of the first invalid move, or ALL_VALID.
    """
    count = 0
    for index in range(len(slots)):
        if phases[index] == SCREEN and count < len(moves):
            move = moves[count]
            if not _is_valid_move(slots[index], move, run_checks):
                return count
            assign(slots[index].move, move)
            phases[index], count = DIAGNOSE if move.action == NO_ACTION else CHECKED, count + 1
    return ALL_VALID


@kernel
def _is_valid_move(slot: PortSlot, move: MoveRecord, run_checks: Array[Check]) -> bool:
    state, run = slot.now.state, move.blind_run
    return move.action == NO_ACTION or (
        0 <= move.action <= DONE
        and 0 <= move.heading <= 3
        and max(abs(move.x - state.x), abs(move.y - state.y)) <= MAX_MAP_SIDE
        and passes(run_checks, words_in(bytes_of(run), 0), slot.setting.world, state.step)
    )
