"""Reads an image as its world's `encoding` says, and turns it into a view in which the agent faces row 0."""

from fogplan_core.belief.view import ViewHeader, cell_in_view
from fogplan_core.inputs import Input
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import copy
from fogplan_core.limits import MAX_VIEW_SIDE
from fogplan_core.record import Bytes, Record
from fogplan_core.world.actions import FORWARD
from fogplan_core.world.decoding import cell_code, code_slot
from fogplan_core.world.tables import (
    AGENT_TILE,
    ANY,
    AUTO,
    DOORWAY,
    EGOCENTRIC,
    IS_EMPTY,
    IS_WALL,
    MAP,
    OPAQUE,
    PORTABLE,
    WALKABLE,
    Decoder,
    Tables,
)
from fogplan_core.world.tiles import NOTHING, STOCK, UNSEEN, WALL, tile_of
from fogplan_core.world.visibility import WIDEST, flood_row

# The results of reading an image. All but the first are faults.
(
    READ,
    UNKNOWN_TILE,  # the palette lacks one of its tiles
    BAD_SIZE,
    FEW_CHANNELS,
    NOT_A_SQUARE,
    NO_AGENT,
    TWO_AGENTS,
    AGENT_OUTSIDE,
    BAD_HAND,
    NO_HEADING,
    BAD_HEADING,
    BAD_DIRECTION,
    OTHER_DIRECTION,
) = range(13)
_BEYOND_THE_GRID = tile_of(WALL, 5)


class Reading(Record):
    """What reading an image has found, apart from its view."""

    view: int  # EGOCENTRIC, NORTH_UP or MAP
    marked: int  # the index of the cell that marks the agent, or ANY
    marked_direction: int  # the direction's number that the mark gives, or ANY
    x: int  # the agent's cell, from the left and from the top
    y: int
    is_usual: bool  # the view is MiniGrid's own: an odd square, with the agent at the bottom centre
    is_complete: bool  # the view is a map without unseen cells


@kernel
def check_input(decoder: Decoder, given: Input) -> int:
    """READ, or the fault of an input's shape or direction."""
    if not (min(given.width, given.height) >= 3 and max(given.width, given.height) <= MAX_VIEW_SIDE):
        return BAD_SIZE
    if given.channels < decoder.channel_count:
        return FEW_CHANNELS
    return READ if ANY <= given.direction <= 3 else BAD_DIRECTION


@kernel
def decode_cells(decoder: Decoder, given: Input, images: Bytes, tiles: Bytes, reading: Reading) -> int:
    """Write a checked image's tiles in its own order, and find the agent's mark. Returns READ or a fault."""
    reading.marked = reading.marked_direction = ANY
    first, channels, is_complete = given.offset, given.channels, True
    for cell in range(given.width * given.height):
        code = cell_code(decoder, images, first + cell * channels)
        entry = code_slot(decoder, code & decoder.masks[code & 0xFF])
        if not decoder.codes[entry]:
            return UNKNOWN_TILE
        tile = decoder.tiles[entry]
        tiles[cell], is_complete = UNSEEN if tile == AGENT_TILE else tile, is_complete & (tile != UNSEEN)
        if tile == AGENT_TILE:
            was_marked, reading.marked = reading.marked != ANY, cell
            if was_marked:
                return TWO_AGENTS
            reading.marked_direction = ANY if decoder.state_channel == ANY else code >> 16
    reading.is_complete = is_complete
    return READ if decoder.agent_channel == ANY else _find_mark(decoder, given, images, reading)


@kernel
def _find_mark(decoder: Decoder, given: Input, images: Bytes, reading: Reading) -> int:
    """Find the one cell of the agent's channel that differs from the rest."""
    first, channels = given.offset + decoder.agent_channel, given.channels
    rest = images[first if images[first] == images[first + channels] else first + 2 * channels]
    reading.marked = ANY
    for cell in range(given.width * given.height):
        value = images[first + cell * channels]
        if value != rest:
            was_marked, reading.marked = reading.marked != ANY, cell
            if was_marked:
                return TWO_AGENTS
            reading.marked_direction = value - (rest == 0) if decoder.marks_heading else ANY
    return NO_AGENT if reading.marked == ANY else READ


@kernel
def make_view(
    world: Tables,
    decoder: Decoder,
    given: Input,
    tiles: Bytes,
    reading: Reading,
    assumed_heading: int,
    seen: ViewHeader,
    view: Bytes,
) -> int:
    """Turn the result of `decode_cells` into a view. Returns READ or a fault.

    `assumed_heading` serves an agent with compass moves, whose observation need not have a direction. `view`
    needs room for the image and a ring of cells around it.
    """
    width, height = (given.height, given.width) if decoder.transposed else (given.width, given.height)
    across, down = (1, width) if decoder.transposed else (height, 1)
    fault = _place_agent(decoder, reading, width, height)
    if fault == READ:
        fault = _read_heading(world, decoder, given, reading, assumed_heading, seen)
    if fault != READ:
        return fault
    # An egocentric image is a north-up one in which the agent faces north.
    heading, is_map = 3 if reading.view == EGOCENTRIC else seen.direction, reading.view == MAP
    to_edge = (width - 1 - reading.x, height - 1 - reading.y, reading.x, reading.y)
    # A map gets a ring of walls. A window is padded only until it has the cells before and beside the agent.
    row, column = max(to_edge[heading] + is_map, 1), max(to_edge[(heading + 3) & 3] + is_map, 1)
    columns = column + 1 + max(to_edge[(heading + 1) & 3] + is_map, 1)
    rows = row + 1 + to_edge[heading ^ 2] + is_map
    seen.column, seen.row, seen.width, seen.height, seen.hand = column, row, columns, rows, ANY
    agent_x, agent_y, beyond = reading.x, reading.y, _BEYOND_THE_GRID if is_map else UNSEEN
    reading.is_usual = reading.view == EGOCENTRIC and width == height == 2 * agent_x + 1 == agent_y + 1
    if reading.is_usual and not decoder.transposed:
        copy(view, tiles, 0, width * height)
    else:
        for i in range(columns):
            for j in range(rows):
                x, y = cell_in_view(agent_x, agent_y, heading, row - j, i - column)
                is_inside = 0 <= x < width and 0 <= y < height
                view[i * rows + j] = tiles[x * across + y * down] if is_inside else beyond
    reading.is_complete &= is_map
    is_drawn = reading.marked != ANY and decoder.agent_channel == ANY  # the agent covers its own cell
    fault = _read_own_cell(world, decoder.shows_hand and not (is_map or is_drawn), seen, view)
    if decoder.shades and not is_map and columns <= WIDEST:
        _hide_occluded(world, seen, view, -1)
        _hide_occluded(world, seen, view, 1)
    return fault


@kernel
def _place_agent(decoder: Decoder, reading: Reading, width: int, height: int) -> int:
    """Fill in the kind of view, and the agent's cell in it."""
    is_marked = reading.marked != ANY
    reading.view = decoder.view if decoder.view != AUTO else MAP if is_marked else EGOCENTRIC
    if is_marked:
        side = width if decoder.transposed else height
        line, place = reading.marked // side, reading.marked % side
        reading.x, reading.y = (place, line) if decoder.transposed else (line, place)
        return READ
    if decoder.agent_x != ANY:
        reading.x, reading.y = decoder.agent_x, decoder.agent_y
        return READ if reading.x < width and reading.y < height else AGENT_OUTSIDE
    reading.x, reading.y = width // 2, height - 1 if reading.view == EGOCENTRIC else height // 2
    if decoder.view == AUTO:
        return READ if width == height and width & 1 else NOT_A_SQUARE
    has_centre = width & 1 != 0 and (reading.view == EGOCENTRIC or height & 1 != 0)
    return READ if has_centre and reading.view != MAP else NO_AGENT


@kernel
def _read_heading(
    world: Tables, decoder: Decoder, given: Input, reading: Reading, assumed: int, seen: ViewHeader
) -> int:
    """Fill in the view's direction, from the agent's mark or else from the observation's own."""
    number = given.direction
    if reading.view != EGOCENTRIC and reading.marked_direction != ANY:
        if reading.marked_direction > 3:
            return BAD_HEADING
        if number not in (ANY, reading.marked_direction):
            return OTHER_DIRECTION
        number = reading.marked_direction
    seen.direction = decoder.headings[number] if number != ANY else ANY
    if number == ANY and reading.view != EGOCENTRIC:
        seen.direction = assumed
        return READ if world.numbers[FORWARD] == ANY else NO_HEADING
    return READ


@kernel
def _read_own_cell(world: Tables, shows_hand: bool, seen: ViewHeader, view: Bytes) -> int:
    """Move the hand from the agent's cell to the header. An empty cell there may hide any ground."""
    own = seen.column * seen.height + seen.row
    tile, traits = view[own], world.traits[view[own]]
    if shows_hand or tile == NOTHING:
        view[own] = UNSEEN
    if not shows_hand:
        return READ
    seen.hand = tile
    # Only MiniGrid's own tiles are known to stay in place. Any other may prove portable, even if walkable.
    fixed = (IS_WALL | DOORWAY | WALKABLE) if tile < STOCK else IS_WALL
    is_fixed = traits & fixed != 0 and traits & (IS_EMPTY | PORTABLE) == 0
    return BAD_HAND if tile == UNSEEN or is_fixed else READ


@kernel
def _hide_occluded(world: Tables, seen: ViewHeader, view: Bytes, step: int) -> None:
    """Mark as unseen each empty cell that MiniGrid's visibility rule hides, going by rows from the agent."""
    lit, full, j = 1 << seen.column, (1 << seen.width) - 1, seen.row
    while 0 <= j < seen.height:
        clear = 0
        for i in range(seen.width):
            clear |= (world.traits[view[i * seen.height + j]] & OPAQUE == 0) << i
        shown, lit = flood_row(lit, clear, full)
        for i in range(seen.width):
            if not shown >> i & 1 and world.traits[view[i * seen.height + j]] & IS_EMPTY:
                view[i * seen.height + j] = UNSEEN
        j += step
