"""The monitor's queries and verdicts on the wire."""

import numpy as np

from fogplan_core.belief import Belief, Chart, Pose
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_MAP_SIDE, MAX_VIEW_SIDE
from fogplan_core.observation import View
from fogplan_core.ports import CheckQuery, Verdict
from fogplan_core.wire.belief import decode_belief, write_belief
from fogplan_core.wire.chart import UINT8
from fogplan_core.wire.checks import check_tiles, held, record, within
from fogplan_core.wire.ledger import decode_divergences, decode_ledger, encode_divergences, encode_ledger
from fogplan_core.world.actions import DONE
from fogplan_core.world.tiles import UNSEEN
from fogplan_proto.v1 import monitor_pb2 as pb

# A full view is given a border of wall.
_WIDEST = MAX_VIEW_SIDE + 2


def write_check_query(out: pb.CheckQuery, query: CheckQuery) -> None:
    view = out.view
    belief, action, (tiles, view.column, view.row, direction, hand) = query
    write_belief(out.belief, belief)
    view.tiles = tiles.tobytes()
    view.width, view.height = tiles.shape
    if action is not None:
        out.action = action  # type: ignore[assignment]
    if direction is not None:
        view.direction = direction
    if hand is not None:
        view.hand = hand


def decode_check_query(message: pb.CheckQuery) -> CheckQuery:
    action = within("action", message.action, 0, DONE) if message.HasField("action") else None
    return record(CheckQuery, (decode_belief(message.belief), action, _decode_view(message.view)))


def _decode_view(message: pb.View) -> View:
    tiles, width, height, column, row = (
        message.tiles,
        message.width,
        message.height,
        message.column,
        message.row,
    )
    if not (3 <= width <= _WIDEST and 3 <= height <= _WIDEST):
        raise InvalidInput("view.width", f"{width} x {height}, but a side must be from 3 to {_WIDEST}")
    check_tiles("view.tiles", tiles, width, height)
    hand = None
    if message.HasField("hand"):
        hand = held("view.hand", message.hand)
        if not width == height == 2 * column + 1 == row + 1:
            raise InvalidInput(
                "view", "a partial view is an odd square, seen from the middle of its last row"
            )
    else:
        within("view.column", column, 1, width - 2)
        within("view.row", row, 1, height - 2)
    if tiles[column * height + row] != UNSEEN:
        raise InvalidInput("view.tiles", "the agent's own tile must be unseen")
    direction = within("view.direction", message.direction, 0, 3) if message.HasField("direction") else None
    return record(View, (np.ndarray((width, height), UINT8, bytearray(tiles)), column, row, direction, hand))


def write_verdict(out: pb.Verdict, verdict: Verdict, belief: Belief) -> None:
    pose, out.action, ledger, divergences, shift, forget_since = verdict  # type: ignore[assignment]
    if pose is None:
        out.lost = True
    else:
        out.x, out.y, out.heading = pose
    if ledger != belief.ledger:
        out.ledger.CopyFrom(encode_ledger(ledger))
        out.ledger.SetInParent()
    if divergences:
        out.divergences.extend(encode_divergences(divergences))
    if shift is not None:
        out.shift.x, out.shift.y = shift
    if forget_since is not None:
        out.forget_since = forget_since


def decode_verdict(message: pb.Verdict, belief: Belief) -> Verdict:
    """The planner grows its chart to hold the pose, so a pose or shift far from the chart is refused."""
    has, x, y, heading = message.HasField, message.x, message.y, message.heading
    pose = shift = None
    if not message.lost:
        _check_near("x", belief.chart, x, y)
        pose = record(Pose, (x, y, within("heading", heading, 0, 3)))
    if has("shift"):
        if pose is None or belief.shelved is None:
            raise InvalidInput("shift", "only a lost agent that now has a pose can be found")
        shift = message.shift.x, message.shift.y
        _check_near("shift", belief.shelved, x + shift[0], y + shift[1])
    fields = (
        pose,
        within("action", message.action, 0, DONE),
        decode_ledger(message.ledger) if has("ledger") else belief.ledger,
        decode_divergences(message.divergences),
        shift,
        message.forget_since if has("forget_since") else None,
    )
    return record(Verdict, fields)


def _check_near(field: str, chart: Chart, x: int, y: int) -> None:
    if abs(x - chart.left) > 3 * MAX_MAP_SIDE or abs(y - chart.top) > 3 * MAX_MAP_SIDE:
        raise InvalidInput(field, f"({x}, {y}) is far outside the chart")
