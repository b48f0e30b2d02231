"""Where an action has left the agent when its outcome depended on unseen cells.

The rules made no prediction for such a step, so it contradicts none, and nothing is learned from it.
"""

from fogplan_core.belief import Pose
from fogplan_core.belief.board import Board
from fogplan_core.belief.evidence import is_noisy
from fogplan_core.belief.slot import LOST
from fogplan_core.belief.value import NEVER
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, DONE, DROP, FORWARD
from fogplan_core.world.apply import BLOCKED, INTO_FOG
from fogplan_core.world.rows import MAX_TRIES
from fogplan_core.world.tables import ANY, JUMPS, SLIDES, WALKABLE
from fogplan_core.world.tiles import UNSEEN, WALL, tile_of
from fogplan_monitor.inquiry import POSE_SLIP, Inquiry
from fogplan_monitor.learn.trials import with_failure
from fogplan_monitor.localise.placing import Found, Move, relocate

# Ground that nothing ties to the map is charted this many cells away from the rest.
_FAR_APART = 24
# Cells that a view must share with the map to confirm a pose that is otherwise a guess.
_CONVINCING_OVERLAP = 6
_WALL = tile_of(WALL)


def has_moved_into_fog(inquiry: Inquiry) -> bool:
    """Whether the action's outcome depended on an unseen cell, and the view does not show it was dropped."""
    expected = inquiry.expected
    if not expected.flags & INTO_FOG or inquiry.seen.outcome == LOST:
        return False
    if inquiry.view.direction not in (None, expected.pose.heading):
        return False
    if expected.flags & JUMPS:
        ahead = Pose(*inquiry.cell, inquiry.belief.pose.heading)
        has_stayed = inquiry.fits(ahead) and inquiry.board.fit(inquiry.view, ahead).landmarks > 1
        return not inquiry.is_blind and not has_stayed
    return expected.pose == inquiry.belief.pose or not (inquiry.is_blind and is_noisy(inquiry.ledger))


def after_move_into_fog(inquiry: Inquiry) -> Move | None:
    """The move that explains the view, or None if the agent is lost."""
    expected = inquiry.expected
    if expected.flags & JUMPS:
        return after_jump(inquiry)
    if expected.flags & BLOCKED and inquiry.is_blind:
        return _after_blocked_step(inquiry)
    if expected.pose == inquiry.belief.pose and inquiry.front_before != UNSEEN:
        return _after_action_on_tile(inquiry)
    return _after_long_move(inquiry)


def arrival(inquiry: Inquiry, pose: Pose) -> Move:
    """A step forward that ended at a pose, and needs no further explanation."""
    return Move(pose, FORWARD, inquiry.board.fit(inquiry.view, pose), 0, explained=True)


def _after_blocked_step(inquiry: Inquiry) -> Move:
    """Record that the unseen cell which the agent stepped at, or pushed something at, was not free."""
    pose, cell = inquiry.belief.pose, inquiry.cell
    if inquiry.front_before == UNSEEN:
        # The step may have led onto more opaque ground, which looks the same, so it is not repeated.
        inquiry.ledger = with_failure(inquiry.ledger, cell, DROP, times=MAX_TRIES)
    else:
        inquiry.ledger = with_failure(inquiry.ledger, Pose(*cell, pose.heading).front, DROP)
    return arrival(inquiry, pose)


def _after_action_on_tile(inquiry: Inquiry) -> Move | None:
    """After a push, or another action whose rule asks what lies behind the tile. The view tells what did."""
    belief, action = inquiry.belief, inquiry.sent or 0
    behind = Pose(*inquiry.cell, belief.pose.heading).front
    asked_for = (row.beside for row in inquiry.physics.ground if row.tile == inquiry.front_before)
    # A wall stands for any tile that no rule asks for.
    for tile in dict.fromkeys((*(tile for tile in asked_for if tile != ANY), _WALL)):
        chart = belief.chart.with_tile(*behind, tile, NEVER if tile == _WALL else belief.step)
        board = Board(belief._replace(chart=chart), inquiry.physics)
        outcome = board.predict(action)
        fit = board.fit(inquiry.view, outcome.pose, outcome.edits)
        if not fit.structure and not inquiry.surprises(fit) and inquiry.view.hand in (None, outcome.hand):
            inquiry.ground = None if tile == _WALL else tile
            return Move(outcome.pose, action, fit, 0, explained=True)
    fit = inquiry.board.fit(inquiry.view, belief.pose, skip_front=True)
    return None if fit.structure else Move(belief.pose, DONE, fit, 0, explained=True)


def _after_long_move(inquiry: Inquiry) -> Move | None:
    """After a step, a long stride or a slide, which went on for as many unseen cells as were free."""
    tables, expected, front = inquiry.physics.tables, inquiry.expected, inquiry.board.traits(inquiry.front)
    rows = [inquiry.physics.ground[index] for index in expected.rules]
    heading = next((row.carries for row in reversed(rows) if row.carries != ANY), expected.pose.heading)
    (x, y, _), dx, dy = expected.pose, AHEAD_X[heading], AHEAD_Y[heading]
    if tables.flags & (SLIDES | JUMPS):
        distances = range(len(inquiry.view.tiles))
    else:
        travelled = abs(x - inquiry.belief.pose.x) + abs(y - inquiry.belief.pose.y)
        left = max([1, *(row.stride for row in rows)]) - travelled
        # A stride stops short only at a tile that it cannot enter.
        distances = range(left if front & WALKABLE else 0, left + 1)
    poses = [Pose(x + far * dx, y + far * dy, expected.pose.heading) for far in distances]
    fits = {pose: inquiry.board.fit(inquiry.view, pose, expected.edits) for pose in poses}
    possible = [pose for pose, fit in fits.items() if not fit.structure and not inquiry.surprises(fit)]
    has_moved_on = expected.flags & BLOCKED or (heading == expected.pose.heading and front & WALKABLE)
    if has_moved_on and expected.pose in possible:
        possible.remove(expected.pose)
    confirmed = [pose for pose in possible if fits[pose].overlap >= _CONVINCING_OVERLAP]
    if len(confirmed) == 1 or (len(possible) == 1 and not tables.flags & (SLIDES | JUMPS)):
        return arrival(inquiry, (confirmed or possible)[0])
    return _on_map_or_apart(inquiry, relocate(inquiry, expected.pose))


def after_jump(inquiry: Inquiry) -> Move | None:
    """After a jump to a cell that the map does not hold."""
    chart, expected = inquiry.belief.chart, inquiry.expected
    jumps = [row for row in map(inquiry.physics.ground.__getitem__, expected.rules) if row.flags & JUMPS]
    if not jumps or not jumps[0].changes:
        return arrival(inquiry, expected.pose) if inquiry.fits(expected.pose, 2) else None
    found = relocate(inquiry, expected.pose)
    # Rooms look alike, so a known cell that is not a landing tile is taken to be another room's.
    move = _on_map_or_apart(inquiry, None if found and chart.at(*found.pose[:2]) else found)
    if move and jumps[0].changes[0][0] in inquiry.physics.traits:
        inquiry.ground = jumps[0].changes[0][0]
    return move


def _on_map_or_apart(inquiry: Inquiry, found: Found | None) -> Move | None:
    """The pose that was found, or else one far from all that is known. None if the map has no room."""
    chart, heading = inquiry.belief.chart, inquiry.expected.pose.heading
    width, height = chart.tiles.shape
    if not found and width + 2 * _FAR_APART > MAX_MAP_SIDE:
        return None
    x, y = found.pose[:2] if found else (chart.left + width + _FAR_APART, chart.top + height // 2)
    inquiry.diverge(POSE_SLIP, (x, y), "a move into fog led here")
    return arrival(inquiry, Pose(x, y, heading if inquiry.view.direction is None else inquiry.view.direction))
