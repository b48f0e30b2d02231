"""Kernels that copy a slot's belief: to its backup and back, and to and from the bytes of `packing.py`."""

from typing import NamedTuple

from fogplan_core.belief.layout import WORD_BYTES
from fogplan_core.belief.packing import packed
from fogplan_core.belief.records import BLIND_RUN_LAYOUT, STATE_LAYOUT, Memory, State
from fogplan_core.belief.validation import Check, checks_of, passes
from fogplan_core.belief.value import Belief
from fogplan_core.engine.phases import PENDING
from fogplan_core.engine.slot import PortSlot, PortSlots
from fogplan_core.goal.task import CLAUSE_BITS
from fogplan_core.kernel import entry, kernel
from fogplan_core.kernel_ops import assign, bytes_of, copy, inside, words_in
from fogplan_core.limits import MAX_CELLS, MAX_MAP_SIDE, MAX_PLAN_LENGTH
from fogplan_core.record import Array, Bytes, Record, array_of
from fogplan_core.world.actions import ALL_PRIMITIVES
from fogplan_core.world.grid import HANDLED, SEEN, index_of
from fogplan_core.world.tables import Tables
from fogplan_core.world.tiles import UNSEEN

STATE_BYTES = State.size()
UNPACKED, INCONSISTENT = 0, -1  # results of `unpack`; any other is the capacity in cells that it needs
ACTIONS_PER_CELL = 4  # a slot's capacity for a plan, for each cell of its capacity for a map
_CELL_BYTES = WORD_BYTES + 1  # a packed cell is a word and a tile


class _List(NamedTuple):
    """Where a `Memory` holds one of the belief's lists."""

    offset: int  # of its array, in bytes
    count_word: int  # the word of the `State` that has its length
    row_bytes: int


_LISTS = tuple(
    _List(offset=Memory.offset_of(each.name), count_word=each.count_word, row_bytes=each.row.size)
    for each in STATE_LAYOUT.lists
)
_DEFAULT_WORDS = tuple(memoryview(packed(Belief())[:STATE_BYTES]).cast("i"))


class RowChecks(Record):
    checks: Array[Check]


class BeliefChecks(Record):
    """The declared bounds of all a belief's numbers, for `unpack`."""

    state: Array[Check]
    lists: Array[RowChecks]  # in the order of `_LISTS`


# These names keep alive the arrays that the records point to.
_STATE_CHECKS = checks_of(STATE_LAYOUT.numbers + BLIND_RUN_LAYOUT.numbers)
_ROW_CHECKS = [checks_of(each.numbers()) for each in STATE_LAYOUT.lists]
_LIST_CHECKS = array_of(RowChecks, [RowChecks(checks=checks) for checks in _ROW_CHECKS])
BELIEF_CHECKS = BeliefChecks(state=_STATE_CHECKS, lists=_LIST_CHECKS)


@kernel
def set_defaults(memory: Memory) -> None:
    """Give every number the default that `Belief` declares for it, and empty every list."""
    words = words_in(bytes_of(memory.state), 0)
    for index in range(len(_DEFAULT_WORDS)):
        words[index] = _DEFAULT_WORDS[index]
    sync_grid(memory)


@kernel
def sync_grid(memory: Memory) -> None:
    """Copy the map's position and size from the state to the grid."""
    grid, state = memory.grid, memory.state
    grid.width, grid.height, grid.left, grid.top = state.width, state.height, state.left, state.top


@kernel
def checkpoint(slot: PortSlot) -> None:
    """Bring the slot's backup up to date, before a step."""
    _copy_differences(slot, slot.before, slot.now)


@entry
def roll_back(slots: PortSlots, phases: Bytes) -> None:
    """Restore from its backup each slot that the step has touched."""
    for index in range(len(slots)):
        if phases[index] != PENDING:
            _copy_differences(slots[index], slots[index].now, slots[index].before)


@kernel
def _copy_differences(slot: PortSlot, target: Memory, source: Memory) -> None:
    """Make the two copies of a slot's belief equal, copying only what is marked as changed."""
    copy_memory(target, source, slot.first_differing, slot.last_differing, slot.lists_differ)
    slot.lists_differ, slot.first_differing, slot.last_differing = False, MAX_CELLS, 0


@kernel
def copy_memory(target: Memory, source: Memory, first: int, last: int, lists: bool) -> None:
    """Copy a belief's numbers, its cells from `first` to before `last` and, if asked, its lists and plan."""
    state = source.state
    assign(target.state, state)
    target.known = source.known
    sync_grid(target)
    copy(target.grid.cells, source.grid.cells, first, min(last, state.width * state.height))
    if lists:
        copy(target.plan, source.plan, 0, state.plan_header.length)
        words = words_in(bytes_of(state), 0)
        for each in _LISTS:
            end = each.offset + words[each.count_word] * each.row_bytes
            copy(bytes_of(target), bytes_of(source), each.offset, end)


@kernel
def _packed_size(state: State) -> int:
    size, words = STATE_BYTES + state.plan_header.length, words_in(bytes_of(state), 0)
    for each in _LISTS:
        size += words[each.count_word] * each.row_bytes
    return size + _CELL_BYTES * state.width * state.height


@kernel
def _copy_lists(memory: Memory, data: Bytes, packing: bool) -> int:
    """Copy the lists' rows to the packed bytes or from them. Returns the offset at which they end there."""
    words, at = words_in(bytes_of(memory.state), 0), STATE_BYTES
    for each in _LISTS:
        own, other = inside(bytes_of(memory), each.offset, data), inside(data, at, data)
        size = words[each.count_word] * each.row_bytes
        if packing:
            copy(other, own, 0, size)
        else:
            copy(own, other, 0, size)
        at += size
    return at


@entry
def pack(slot: PortSlot, data: Bytes) -> int:
    """Returns the size of the slot's packed belief, and writes it if `data` is large enough."""
    memory, state = slot.now, slot.now.state
    size = _packed_size(state)
    if size > len(data):
        return size
    assign(inside(data, 0, state), state)
    at, count = _copy_lists(memory, data, True), state.width * state.height
    words, tiles, cells = words_in(data, at), inside(data, at + WORD_BYTES * count, data), memory.grid.cells
    for index in range(count):
        words[index], tiles[index] = cells[index] >> SEEN << 1 | (cells[index] & HANDLED != 0), cells[index]
    copy(inside(data, at + _CELL_BYTES * count, data), memory.plan, 0, state.plan_header.length)
    return size


@entry
def unpack(slot: PortSlot, data: Bytes, checks: BeliefChecks) -> int:
    """Load untrusted bytes, checking every invariant that a kernel relies on.

    After INCONSISTENT, the slot holds no valid belief.
    """
    memory, world = slot.now, slot.setting.world
    if len(data) < STATE_BYTES:
        return INCONSISTENT
    state = inside(data, 0, memory.state)
    if not (
        passes(checks.state, words_in(data, 0), world, state.step)
        and min(state.width, state.height) >= 3
        and max(state.width, state.height) <= MAX_MAP_SIDE
        and 0 <= state.plan_header.length <= MAX_PLAN_LENGTH
        and not state.progress & CLAUSE_BITS & ~slot.setting.task.all_clauses
        and state.counter_values_count == world.dynamics.counter_count - 1
        and len(data) == _packed_size(state)
    ):
        return INCONSISTENT
    count = state.width * state.height
    if count > len(memory.grid.cells) or state.plan_header.length > len(memory.plan):
        return int(max(count, state.plan_header.length // ACTIONS_PER_CELL + 1))
    assign(memory.state, state)
    sync_grid(memory)
    slot.lists_differ, slot.first_differing, slot.last_differing = True, 0, MAX_CELLS
    at = _copy_lists(memory, data, False)
    copy(memory.plan, inside(data, at + _CELL_BYTES * count, data), 0, state.plan_header.length)
    valid = _unpack_cells(memory, world, inside(data, at, data)) and _has_valid_lists(memory, world, checks)
    return UNPACKED if valid and index_of(memory.grid, state.x, state.y) >= 0 else INCONSISTENT


@kernel
def _unpack_cells(memory: Memory, world: Tables, data: Bytes) -> bool:
    """Returns whether every tile is known, none was seen in the future, and the outer ring is unseen."""
    width, height, cells = memory.grid.width, memory.grid.height, memory.grid.cells
    words, tiles = words_in(data, 0), inside(data, WORD_BYTES * width * height, data)
    faults, known, latest = 0, 0, memory.state.step + 1
    for at in range(width * height):
        word, tile = words[at] & 0xFFFFFFFF, tiles[at]
        cells[at] = word >> 1 << SEEN | HANDLED * (word & 1) | tile
        faults += (word >> 1 > latest) | (world.traits[tile] == 0)
        known += tile != UNSEEN
    for j in range(height):
        faults += tiles[j] | tiles[(width - 1) * height + j]
    for i in range(width):
        faults += tiles[i * height] | tiles[i * height + height - 1]
    memory.known = known
    return not faults


@kernel
def _has_valid_lists(memory: Memory, world: Tables, checks: BeliefChecks) -> bool:
    state, words, valid = memory.state, words_in(bytes_of(memory.state), 0), True
    for index in range(state.plan_header.length):
        valid &= memory.plan[index] < ALL_PRIMITIVES
    for index in range(len(_LISTS)):
        each = _LISTS[index]
        for row in range(words[each.count_word]):
            row_words = words_in(bytes_of(memory), each.offset + row * each.row_bytes)
            valid &= passes(checks.lists[index].checks, row_words, world, state.step)
    return valid
