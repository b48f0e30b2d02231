"""Kernels that copy a slot's memory: to its second buffer and back, and to and from packed bytes.

Packed, it is the `State`, the four lists, a word for each cell, the tiles, and the plan. A cell's word
is the step that last showed it plus one, times two, plus one if its thing is handled.
"""

from fogplan_core.belief.episode_flags import ALL_EPISODE_FLAGS
from fogplan_core.belief.purpose import TO_USE
from fogplan_core.belief.slot import (
    MAX_POSE_HISTORY,
    OUT_OF_REACH,
    READ,
    Memory,
    Provenance,
    Slot,
    Slots,
    State,
    TriedEventRecord,
)
from fogplan_core.goal.task import CLAUSE_BITS, COUNT_SHIFT
from fogplan_core.kernel import assign, copy, entry, inside, kernel
from fogplan_core.limits import (
    MAX_CELLS,
    MAX_COORDINATE,
    MAX_COUNT,
    MAX_COUNTER,
    MAX_FOLLOWED,
    MAX_MAP_SIDE,
    MAX_PLAN_LENGTH,
    MAX_STEP,
    MAX_TESTS,
    MAX_VIEW_SIDE,
)
from fogplan_core.record import Bytes
from fogplan_core.world.actions import DONE, PRIMITIVES
from fogplan_core.world.grid import HANDLED, SEEN, TILE, index_of
from fogplan_core.world.tables import Tables
from fogplan_core.world.tiles import NOTHING, UNSEEN

STATE_BYTES, _ROW, _TEST = State.size(), Provenance.size(), TriedEventRecord.size()
UNPACKED, INCONSISTENT = 0, -1  # otherwise, the room that it needs
# A slot holds a plan of this many actions for each cell of its room.
PLAN_A_CELL = 4


@kernel
def _copy_differences(slot: Slot, target: Memory, source: Memory) -> None:
    state = source.state
    assign(target.state, state)
    target.known = source.known
    frame(target)
    copy(
        target.grid.cells,
        source.grid.cells,
        slot.first_differing,
        min(slot.last_differing, state.width * state.height),
    )
    if slot.lists_differ:
        copy(target.plan, source.plan, 0, state.plan_header.length)
        copy(target.moved, source.moved, 0, state.moved_count)
        copy(target.tried, source.tried, 0, state.tried_count)
        copy(target.pose_history, source.pose_history, 0, state.watchdog.history_length)
        copy(target.tests, source.tests, 0, state.test_count)
    slot.lists_differ, slot.first_differing, slot.last_differing = False, MAX_CELLS, 0


@kernel
def frame(memory: Memory) -> None:
    grid, state = memory.grid, memory.state
    grid.width, grid.height, grid.left, grid.top = state.width, state.height, state.left, state.top


@kernel
def checkpoint(slot: Slot) -> None:
    _copy_differences(slot, slot.before, slot.now)


@entry
def roll_back(slots: Slots, phases: Bytes) -> None:
    """Put each slot that a step has begun on as the step found it."""
    for index in range(len(slots)):
        if phases[index] != READ:
            _copy_differences(slots[index], slots[index].now, slots[index].before)


@kernel
def packed_size(state: State) -> int:
    lists = (
        _ROW * (state.moved_count + state.tried_count)
        + 4 * state.watchdog.history_length
        + _TEST * state.test_count
    )
    return STATE_BYTES + lists + 5 * state.width * state.height + state.plan_header.length


@kernel
def _exchange_lists(memory: Memory, data: Bytes, packing: bool) -> int:
    """Copies the lists one way or the other, and returns where they end."""
    state, at = memory.state, STATE_BYTES
    for rows, count in ((memory.moved, state.moved_count), (memory.tried, state.tried_count)):
        other = inside(data, at, rows)
        copy(other if packing else rows, rows if packing else other, 0, count)
        at += _ROW * count
    pose_history = inside(data, at, memory.pose_history)
    tests = inside(data, at + 4 * state.watchdog.history_length, memory.tests)
    copy(
        pose_history if packing else memory.pose_history,
        memory.pose_history if packing else pose_history,
        0,
        state.watchdog.history_length,
    )
    copy(tests if packing else memory.tests, memory.tests if packing else tests, 0, state.test_count)
    return at + 4 * state.watchdog.history_length + _TEST * state.test_count


@entry
def pack(slot: Slot, data: Bytes) -> int:
    """Returns its size, and writes it if `data` is large enough."""
    memory, state = slot.now, slot.now.state
    if packed_size(state) > len(data):
        return packed_size(state)
    assign(inside(data, 0, state), state)
    at, count = _exchange_lists(memory, data, True), state.width * state.height
    words, tiles = inside(data, at, memory.pose_history), inside(data, at + 4 * count, data)
    cells = memory.grid.cells
    for index in range(count):
        words[index], tiles[index] = cells[index] >> SEEN << 1 | (cells[index] & HANDLED != 0), cells[index]
    copy(inside(data, at + 5 * count, data), memory.plan, 0, state.plan_header.length)
    return packed_size(state)


@entry
def unpack(slot: Slot, data: Bytes) -> int:
    """Checks every invariant that a kernel relies on. A slot that fails must not be used as it is."""
    memory, world = slot.now, slot.setting.world
    if len(data) < STATE_BYTES:
        return INCONSISTENT
    state = inside(data, 0, memory.state)
    if not _is_sound(state, world) or len(data) != packed_size(state):
        return INCONSISTENT
    if state.progress & CLAUSE_BITS & ~slot.setting.task.complete:
        return INCONSISTENT
    count = state.width * state.height
    if count > len(memory.grid.cells) or state.plan_header.length > len(memory.plan):
        return int(max(count, state.plan_header.length // PLAN_A_CELL + 1))
    assign(memory.state, state)
    frame(memory)
    slot.lists_differ, slot.first_differing, slot.last_differing = True, 0, MAX_CELLS
    at = _exchange_lists(memory, data, False)
    copy(memory.plan, inside(data, at + 5 * count, data), 0, state.plan_header.length)
    sound = _unpack_cells(memory, world, inside(data, at, data)) and _has_sound_lists(memory, world)
    return UNPACKED if sound and index_of(memory.grid, state.x, state.y) >= 0 else INCONSISTENT


@kernel
def _unpack_cells(memory: Memory, world: Tables, data: Bytes) -> bool:
    width, height, cells = memory.grid.width, memory.grid.height, memory.grid.cells
    words, tiles = inside(data, 0, memory.pose_history), inside(data, 4 * width * height, data)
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
def _has_sound_lists(memory: Memory, world: Tables) -> bool:
    state, sound = memory.state, True
    for index in range(state.plan_header.length):
        sound &= memory.plan[index] < PRIMITIVES
    for rows, count in ((memory.moved, state.moved_count), (memory.tried, state.tried_count)):
        for index in range(count):
            sound &= _is_near(rows[index].x, rows[index].y) and _is_near(
                rows[index].origin_x, rows[index].origin_y
            )
    for index in range(state.test_count):
        test = memory.tests[index]
        sound &= (
            test.event < 2 * OUT_OF_REACH and world.traits[test.tile] != 0 and world.traits[test.other] != 0
        )
        sound &= test.sides < 16 and -1 <= test.step <= state.step
    return sound


@kernel
def _is_near(x: int, y: int) -> bool:
    return max(abs(x), abs(y)) <= MAX_COORDINATE


@kernel
def _is_sound(state: State, world: Tables) -> bool:
    plan_header, watchdog, run = state.plan_header, state.watchdog, state.blind_run
    # Each value with the greatest that it may have. None may be negative.
    bounds = (
        (state.step, MAX_STEP),
        (state.heading | state.start_heading | plan_header.end_heading | run.heading, 3),
        (state.hand, HANDLED | TILE),
        (state.counter, MAX_COUNTER),
        (state.sight - 3, MAX_VIEW_SIDE - 3),
        (state.progress >> COUNT_SHIFT, MAX_COUNT),
        (state.episode_flags, ALL_EPISODE_FLAGS),
        (state.changed_at, state.step),
        (state.stale_before, state.step + 1),
        (state.destroyed | plan_header.tile, TILE),
        (state.boundary, 2),
        (state.width - 3, MAX_MAP_SIDE - 3),
        (state.height - 3, MAX_MAP_SIDE - 3),
        (state.moved_count, MAX_FOLLOWED),
        (state.tried_count, MAX_FOLLOWED),
        (state.test_count, MAX_TESTS),
        (plan_header.length, MAX_PLAN_LENGTH),
        (plan_header.purpose, TO_USE),
        (plan_header.failed_budget | plan_header.risked | watchdog.cells | watchdog.clauses, (1 << 31) - 1),
        (watchdog.history_length, MAX_POSE_HISTORY),
        (watchdog.suspect_action + 1, DONE + 1),
    )
    sound = state.sight & 1 == 1 and state.hand & TILE >= NOTHING
    for value, most in bounds:
        sound &= 0 <= value <= most
    for value in (
        state.done_count,
        state.tested,
        watchdog.replans,
        run.length,
        run.first_step,
        run.unchecked,
    ):
        sound &= 0 <= value <= MAX_STEP
    for tile in (state.hand, state.destroyed, plan_header.tile):
        sound &= world.traits[tile & TILE] != 0
    for x, y in (
        (state.hand_x, state.hand_y),
        (state.referent_x, state.referent_y),
        (2 * state.left, 2 * state.top),
        (plan_header.x, plan_header.y),
        (plan_header.end_x, plan_header.end_y),
        (run.x, run.y),
        (watchdog.suspect_x, watchdog.suspect_y),
    ):
        sound &= _is_near(x, y)
    return sound
