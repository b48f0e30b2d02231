"""Measures how well one layout explains a run of steps. Of the world's rules, it uses only the moves."""

from typing import Annotated

from fogplan_core.belief.sensing import READ, Reading, check_input, decode_cells, make_view
from fogplan_core.belief.view import ViewHeader, cell_in_view
from fogplan_core.belief.view_fit import MOVER, PAINT, SAME, difference
from fogplan_core.inputs import Input
from fogplan_core.kernel import entry, kernel
from fogplan_core.limits import MAX_VIEW_SIDE
from fogplan_core.record import Array, Bytes, Ints, Record
from fogplan_core.world.actions import COMPASS, DROP, FORWARD, LEFT, NO_ACTION, OWN, PICKUP, RIGHT
from fogplan_core.world.tables import (
    ANY,
    EGOCENTRIC,
    IS_WALL,
    MAP,
    PLAIN,
    PORTABLE,
    WALKABLE,
    Decoder,
    Tables,
)
from fogplan_core.world.tiles import NOTHING, UNSEEN

_CELLS = (MAX_VIEW_SIDE + 2) ** 2
_NORTH = 3  # the agent's heading, if its view is taken as a map


class LayoutFit(Record):
    """The results of `measure_layout`. It has counts of steps, unless a comment says otherwise."""

    contradictions: int  # an image cannot be read, or no one action leads from the last view to it
    misfires: int  # the view fits another action than the one sent, or a move onto free ground failed
    moves: int  # the agent moved as sent, and the view shows that it did
    turns: int  # the same, for a turn
    axes: int  # bit 0 for a move east or west, and bit 1 for one north or south
    turns_with_agent: bool  # the view is egocentric
    is_marked: bool  # the images mark the agent's cell
    has_shown_hand: bool  # a view had something in the hand
    has_lost_object: bool  # the last step picked something up, and the hand shows empty
    heading: int  # after the last step
    neighbours: Annotated[Ints, 4]  # after the last step: the tiles ahead, right, behind and left


class _View(Record):
    seen: ViewHeader
    tiles: Annotated[Bytes, _CELLS]


class Scratch(Record):
    reading: Reading
    image_tiles: Annotated[Bytes, _CELLS]
    views: Annotated[Array[_View], 2]  # of the last two steps, indexed by the step's parity


@entry
def measure_layout(
    fit: LayoutFit,
    world: Tables,
    decoder: Decoder,
    steps: Array[Input],
    images: Bytes,
    most_contradictions: int,
    scratch: Scratch,
) -> None:
    """Fill in `fit`, or stop once it has too many contradictions.

    A step's `executed` is the action that led to it, and its `ended` says that an episode ended before it.
    """
    fit.contradictions = fit.misfires = fit.moves = fit.turns = fit.axes = fit.heading = 0
    fit.is_marked = fit.has_shown_hand = has_last = False
    for index in range(len(steps)):
        given, last, view = steps[index], scratch.views[~index & 1], scratch.views[index & 1]
        sent = world.primitives[given.executed] if 0 <= given.executed < world.action_count else NO_ACTION
        heading, fit.has_lost_object = fit.heading, False
        fit.heading = (heading + _turn_of(sent, heading)) & 3
        is_read = _read(world, decoder, given, images, scratch, fit.heading, view)
        fit.contradictions += not is_read
        if is_read:
            fit.heading = fit.heading if view.seen.direction == ANY else view.seen.direction
            fit.is_marked |= scratch.reading.marked != ANY
            fit.turns_with_agent = scratch.reading.view == EGOCENTRIC
            fit.has_shown_hand |= view.seen.hand > NOTHING
            for side in range(4):
                i, j = cell_in_view(view.seen.column, view.seen.row, (_NORTH + side) & 3, 1, 0)
                fit.neighbours[side] = _tile_at(view, i, j)
            if has_last and not given.ended:
                _judge_step(fit, world, last, view, sent, heading)
        has_last = is_read
        if fit.contradictions > most_contradictions:
            return


@kernel
def _read(
    world: Tables, decoder: Decoder, given: Input, images: Bytes, scratch: Scratch, heading: int, view: _View
) -> bool:
    """Fill in the view. Returns whether the image can be read, with the agent on ground that it can see."""
    reading, tiles = scratch.reading, scratch.image_tiles
    if (
        check_input(decoder, given) != READ
        or decode_cells(decoder, given, images, tiles, reading) != READ
        or make_view(world, decoder, given, tiles, reading, heading, view.seen, view.tiles) != READ
    ):
        return False
    ground = world.traits[_tile_at(view, view.seen.column, view.seen.row)]
    own = reading.y * given.height + reading.x if decoder.transposed else reading.x * given.height + reading.y
    is_visible = tiles[own] != UNSEEN or reading.marked != ANY or reading.view == MAP
    return is_visible and (ground & WALKABLE != 0 or ground & (IS_WALL | PORTABLE) == 0)


@kernel
def _judge_step(fit: LayoutFit, world: Tables, last: _View, view: _View, sent: int, heading: int) -> None:
    """Count the step from one view to the next. `heading` is the agent's before it."""
    turn, is_move = _turn_of(sent, heading), sent == FORWARD or COMPASS <= sent < OWN
    has_moved = is_move and _follows(world, last, view, turn, 1)
    has_stayed = _follows(world, last, view, turn, 0)
    i, j = cell_in_view(last.seen.column, last.seen.row, (_NORTH + turn) & 3, 1, 0)
    faced, front = _tile_at(last, i, j), _tile_at(view, view.seen.column, view.seen.row - 1)
    if has_moved or has_stayed:
        fit.misfires += is_move and not has_moved and world.traits[faced] & PLAIN != 0
        fit.moves += not has_stayed
        fit.axes |= (not has_stayed) << (fit.heading & 1)
        fit.turns += turn != 0 and not _follows(world, last, view, 0, 0)
        if last.seen.hand == view.seen.hand == NOTHING:
            fit.has_lost_object = sent == PICKUP and world.traits[faced] & PORTABLE != 0 and front == NOTHING
            fit.contradictions += sent == DROP and faced == NOTHING and world.traits[front] & PORTABLE != 0
        elif sent == DROP and faced == NOTHING:
            # A drop puts nothing new in the hand. If it seems to, the layout takes the agent's cell for it.
            fit.contradictions += view.seen.hand not in (NOTHING, last.seen.hand)
        return
    is_explained = False
    for number in range(world.action_count):
        other = world.primitives[number]
        other_turn = _turn_of(other, heading)
        is_explained |= _follows(world, last, view, other_turn, 0) or (
            (other == FORWARD or COMPASS <= other < OWN) and _follows(world, last, view, other_turn, 1)
        )
    fit.misfires += is_explained and sent != NO_ACTION
    fit.contradictions += not is_explained


@kernel
def _turn_of(action: int, heading: int) -> int:
    """The quarter turns to the right that a primitive makes."""
    if COMPASS <= action < OWN:
        return (action - COMPASS - heading) & 3
    return 3 if action == LEFT else 1 if action == RIGHT else 0


@kernel
def _follows(world: Tables, last: _View, view: _View, turn: int, steps: int) -> bool:
    """Whether a view agrees with the last one, if the agent has turned and then stepped between them.

    Things that move by themselves are ignored, and so is the cell that the agent may have changed.
    """
    before, after, heading = last.seen, view.seen, (_NORTH + turn) & 3
    if ANY not in (before.direction, after.direction) and after.direction != (before.direction + turn) & 3:
        return False
    x, y = cell_in_view(before.column, before.row, heading, steps, 0)
    if world.traits[_tile_at(last, x, y)] & IS_WALL:
        return False
    for i in range(after.width):
        for j in range(after.height):
            ahead, right = after.row - j, i - after.column
            was_i, was_j = cell_in_view(x, y, heading, ahead, right)
            was, now = _tile_at(last, was_i, was_j), _tile_at(view, i, j)
            if was == UNSEEN or now == UNSEEN or difference(world, was, now) in (SAME, PAINT, MOVER):
                continue
            if right or ahead + steps != 1 or (world.traits[was] | world.traits[now]) & IS_WALL:
                return False
    return True


@kernel
def _tile_at(view: _View, i: int, j: int) -> int:
    inside = 0 <= i < view.seen.width and 0 <= j < view.seen.height
    return view.tiles[i * view.seen.height + j] if inside else UNSEEN
