"""Charts on the wire."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from fogplan_core.belief import NEVER, BeliefMap, Moved, TriedKey
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CELLS, MAX_COORDINATE, MAX_MAP_SIDE, MAX_RECORDS
from fogplan_core.wire.checks import at_most, coordinate, under, within
from fogplan_core.wire.palette import check_tiles
from fogplan_proto.v1 import belief_pb2 as pb

Row = TypeVar("Row", Moved, TriedKey)

UINT8, INT32 = np.dtype(np.uint8), np.dtype("<i4")
# Half the range, so that nothing derived from a cell of the chart can leave it.
_FURTHEST_CORNER = MAX_COORDINATE // 2


def write_chart(out: pb.Chart, chart: BeliefMap, like: bytes) -> None:
    tiles = chart.tiles.tobytes()
    out.tiles = stock = tiles.translate(like)
    if stock != tiles:
        out.own_tiles = tiles
    out.seen_at, out.left, out.top = chart.seen_at.tobytes(), chart.left, chart.top
    out.width, out.height = chart.tiles.shape
    for x, y, origin_x, origin_y in chart.moved:
        out.moved.add(x=x, y=y, origin_x=origin_x, origin_y=origin_y)
    for x, y, origin_x, origin_y in chart.tried_keys:
        out.tried_keys.add(x=x, y=y, origin_x=origin_x, origin_y=origin_y)
    for x, y in chart.handled:
        out.handled.add(x=x, y=y)


def decode_chart(field: str, message: pb.Chart, step: int, known: bytes) -> BeliefMap:
    width, height, left, top = message.width, message.height, message.left, message.top
    tiles, stamps = message.own_tiles or message.tiles, message.seen_at
    try:
        if not (3 <= width <= MAX_MAP_SIDE and 3 <= height <= MAX_MAP_SIDE):
            raise InvalidInput("width", f"{width} x {height}, but a side must be from 3 to {MAX_MAP_SIDE}")
        if abs(left) + abs(top) > _FURTHEST_CORNER:
            raise InvalidInput("left", f"the corner ({left}, {top}) is too far from the start")
        check_tiles("tiles", tiles, width, height, known)
        if (tiles[:height] + tiles[-height:] + tiles[::height] + tiles[height - 1 :: height]).strip(b"\0"):
            raise InvalidInput("tiles", "the outermost ring must be unseen")
        if len(stamps) != 4 * len(tiles):
            raise InvalidInput("seen_at", f"{len(stamps)} bytes for {width} x {height} cells of 4")

        seen_at = np.ndarray((width, height), INT32, bytearray(stamps))
        # On arrays this small, argmax takes a fraction of max's time.
        if seen_at.item(seen_at.argmax()) > step or seen_at.item(seen_at.argmin()) < NEVER:
            raise InvalidInput("seen_at", f"each must be from {NEVER} to the belief's step, {step}")
        at_most("handled", marks := message.handled, MAX_CELLS)
        handled = tuple((cell.x, cell.y) for cell in marks) if marks else ()
        for x, y in handled:
            within("handled.x", x, left, left + width - 1)
            within("handled.y", y, top, top + height - 1)
        moved = _decode_rows("moved", Moved, message.moved)
        tried = _decode_rows("tried_keys", TriedKey, message.tried_keys)
    except InvalidInput as error:
        raise under(field, error) from None
    cells = np.ndarray((width, height), UINT8, bytearray(tiles))
    return BeliefMap(cells, seen_at, left, top, moved, tried, handled)


def _decode_rows(field: str, kind: type[Row], messages: Sequence[pb.Provenance]) -> tuple[Row, ...]:
    if not messages:
        return ()
    at_most(field, messages, MAX_RECORDS)
    rows = tuple([kind(row.x, row.y, row.origin_x, row.origin_y) for row in messages])
    coordinate(field, min(map(min, rows)))
    coordinate(field, max(map(max, rows)))
    return rows
