"""Validates an observation, and decodes it into the slot's view."""

from fogplan_core.belief.records import NOT_BEGUN
from fogplan_core.belief.view import ViewHeader
from fogplan_core.belief.view_fit import corner_of
from fogplan_core.engine.phases import PENDING, SCREEN
from fogplan_core.inputs import GOES_ON, LAST, MAYBE_ENDED, Input
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_STEP, MAX_VIEW_SIDE
from fogplan_core.record import Bytes
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, COMPASS, DONE, FORWARD, NO_ACTION, OWN
from fogplan_core.world.decoding import code_slot
from fogplan_core.world.tables import (
    AGENT_TILE,
    ANY,
    DOORWAY,
    IS_EMPTY,
    IS_WALL,
    OPAQUE,
    PORTABLE,
    WALKABLE,
    Tables,
)
from fogplan_core.world.tiles import UNSEEN, WALL, tile_of
from fogplan_core.world.visibility import WIDEST, flood_row
from fogplan_planner.phases import BAD_INPUT, NEEDS_CAPACITY, NEW_TILE
from fogplan_planner.slot import Slot

# What may be wrong with an input. `slow_path/input_errors.py` has the messages.
(
    BAD_SIZE,
    FEW_CHANNELS,
    NOT_A_SQUARE,
    TWO_AGENTS,
    BAD_HAND,
    BAD_HEADING,
    BAD_DIRECTION,
    OTHER_DIRECTION,
    BAD_ACTION,
    TOO_MANY_STEPS,
    MAP_TOO_LARGE,
    TOO_MANY_ENTITIES,
) = range(12)
_BEYOND_THE_GRID = tile_of(WALL, 5)


@kernel
def refuse(slot: Slot, fault: int) -> int:
    """Record what is wrong with the input. Returns the phase in which Python reports it."""
    slot.step_state.fault = fault
    return BAD_INPUT


@kernel
def read(slot: Slot, given: Input, images: Bytes, image_tiles: Bytes) -> int:
    """Fill in the slot's view. Returns SCREEN, or the slow phase that must come first.

    `image_tiles` is scratch memory, for the tiles in the image's own order.
    """
    world, seen, width, height = slot.setting.world, slot.seen, given.width, given.height
    decoder = world.decoder
    if not (min(width, height) >= 3 and max(width, height) <= MAX_VIEW_SIDE):
        return refuse(slot, BAD_SIZE)
    if given.channels <= max(decoder.type_channel, decoder.colour_channel, decoder.state_channel):
        return refuse(slot, FEW_CHANNELS)
    if not ANY <= given.direction <= 3:
        return refuse(slot, BAD_DIRECTION)
    if not NO_ACTION <= given.executed < world.action_count:
        return refuse(slot, BAD_ACTION)
    if slot.now.state.step >= MAX_STEP:
        return refuse(slot, TOO_MANY_STEPS)
    if (width + 4) * (height + 4) > len(slot.tiles):
        slot.step_state.needed_cells, slot.step_state.resume_phase = (width + 4) * (height + 4), PENDING
        return NEEDS_CAPACITY
    seen.direction = ANY if given.direction == ANY else decoder.headings[given.direction]
    agent, agent_direction = ANY, 0
    for pixel in range(width * height):
        first = given.offset + pixel * given.channels
        code = images[first + decoder.type_channel]
        code |= images[first + decoder.colour_channel] << 8 if decoder.colour_channel != ANY else 0
        code |= images[first + decoder.state_channel] << 16 if decoder.state_channel != ANY else 0
        entry = code_slot(decoder, code & decoder.masks[code & 0xFF])
        if not decoder.codes[entry]:
            return NEW_TILE
        image_tiles[pixel] = decoder.tiles[entry]
        if decoder.tiles[entry] == AGENT_TILE:
            if agent != ANY:
                slot.step_state.fault_pixel = pixel
                return refuse(slot, TWO_AGENTS)
            agent, agent_direction = pixel, code >> 16
    return (
        _partial_view(slot, given, image_tiles)
        if agent == ANY
        else _full_view(slot, given, image_tiles, agent, agent_direction)
    )


@kernel
def _partial_view(slot: Slot, given: Input, image_tiles: Bytes) -> int:
    """Read an egocentric image, in which the agent is at the bottom centre."""
    world, seen, view, side = slot.setting.world, slot.seen, slot.tiles, given.width
    if side != given.height or not side & 1:
        return refuse(slot, NOT_A_SQUARE)
    seen.width, seen.height, seen.column, seen.row, seen.hand = side, side, side // 2, side - 1, ANY
    across, down = (1, side) if world.decoder.transposed else (side, 1)
    for i in range(side):
        for j in range(side):
            view[i * side + j] = image_tiles[i * across + j * down]
    own = seen.column * side + seen.row
    if world.decoder.shows_hand:
        seen.hand, view[own] = view[own], UNSEEN
        traits = world.traits[seen.hand]
        if seen.hand == UNSEEN or (
            traits & (IS_WALL | DOORWAY | WALKABLE) and not traits & (IS_EMPTY | PORTABLE)
        ):
            slot.step_state.fault_tile = seen.hand
            return refuse(slot, BAD_HAND)
    if world.decoder.shades and side <= WIDEST:
        _hide_occluded(world, seen, view)
    return SCREEN


@kernel
def _hide_occluded(world: Tables, seen: ViewHeader, view: Bytes) -> None:
    """Mark as unseen each empty cell that MiniGrid's visibility rule hides from the agent."""
    lit, full = 1 << seen.column, (1 << seen.width) - 1
    for j in range(seen.row, -1, -1):
        clear = 0
        for i in range(seen.width):
            clear |= (world.traits[view[i * seen.height + j]] & OPAQUE == 0) << i
        shown, lit = flood_row(lit, clear, full)
        for i in range(seen.width):
            if not shown >> i & 1 and world.traits[view[i * seen.height + j]] & IS_EMPTY:
                view[i * seen.height + j] = UNSEEN


@kernel
def _full_view(slot: Slot, given: Input, image_tiles: Bytes, agent: int, agent_direction: int) -> int:
    """Read an image of the whole grid. It is rotated so that the agent faces row 0, and walled in."""
    decoder, seen, view = slot.setting.world.decoder, slot.seen, slot.tiles
    if agent_direction > 3:
        slot.step_state.fault_pixel = agent
        return refuse(slot, BAD_HEADING)
    heading = decoder.headings[agent_direction] if decoder.state_channel != ANY else max(seen.direction, 0)
    if seen.direction not in (ANY, heading):
        slot.step_state.fault_direction = agent_direction
        return refuse(slot, OTHER_DIRECTION)
    width, height, across, down = given.width, given.height, given.height, 1
    x, y = agent // given.height, agent % given.height
    if decoder.transposed:
        width, height, across, down, x, y = height, width, down, across, y, x
    to_edge = (width - x, height - y, x + 1, y + 1)
    seen.row, seen.column, seen.direction, seen.hand = (
        to_edge[heading],
        to_edge[(heading + 3) & 3],
        heading,
        ANY,
    )
    seen.width, seen.height = (width + 2, height + 2) if heading & 1 else (height + 2, width + 2)
    (first_x, first_y), dx, dy = corner_of(seen, x, y, heading), AHEAD_X[heading], AHEAD_Y[heading]
    for i in range(seen.width):
        for j in range(seen.height):
            x, y = first_x - i * dy - j * dx, first_y + i * dx - j * dy
            inside = 0 <= x < width and 0 <= y < height
            view[i * seen.height + j] = image_tiles[x * across + y * down] if inside else _BEYOND_THE_GRID
    return SCREEN


@kernel
def record_action(slot: Slot, given: Input) -> None:
    """Record the action that led to the view, and its outcome.

    A compass move is recorded as a turn, which is assumed to have worked, and then a step forward. An
    action of the world's own is recorded as DONE.
    """
    world, seen, state, step_state = slot.setting.world, slot.seen, slot.now.state, slot.step_state
    advised = (
        slot.now.plan[state.plan_header.length - 1]
        if state.plan_header.length and state.step != NOT_BEGUN
        else NO_ACTION
    )
    seen.sent = advised if given.executed == NO_ACTION else world.primitives[given.executed]
    seen.number = (
        given.executed if given.executed != NO_ACTION or advised == NO_ACTION else world.numbers[advised]
    )
    seen.outcome = MAYBE_ENDED if given.ended and given.outcome == GOES_ON else given.outcome
    step_state.ended, step_state.overridden = given.ended != 0 or given.outcome in LAST, seen.sent != advised
    seen.unadvised = given.executed != NO_ACTION and (
        advised == NO_ACTION or given.executed != world.numbers[advised]
    )
    if seen.sent >= OWN:
        step_state.own_action, seen.sent = seen.sent, DONE
    elif seen.sent >= COMPASS and seen.unadvised and slot.setting.experiment:
        seen.sent = NO_ACTION  # the monitor will infer it
    elif seen.sent >= COMPASS:
        state.heading, seen.sent = seen.sent - COMPASS, FORWARD
