"""Charts on the wire."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from fogplan_core.belief import NEVER, Chart, Moved, TriedKey
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_COORDINATE, MAX_MAP_SIDE, MAX_RECORDS
from fogplan_core.wire.checks import at_most, check_tiles, coordinate, record, under, within
from fogplan_proto.v1 import belief_pb2 as pb

Row = TypeVar("Row", Moved, TriedKey)

UINT8, INT32 = np.dtype(np.uint8), np.dtype("<i4")
# Half the range, so that nothing derived from a cell of the chart can leave it.
_FURTHEST_CORNER = MAX_COORDINATE // 2


def write_chart(out: pb.Chart, chart: Chart) -> None:
    tiles, seen_at, out.left, out.top, moved, tried_keys = chart
    out.tiles, out.seen_at = tiles.tobytes(), seen_at.tobytes()
    out.width, out.height = tiles.shape
    for x, y, origin_x, origin_y in moved:
        out.moved.add(x=x, y=y, origin_x=origin_x, origin_y=origin_y)
    for x, y, origin_x, origin_y in tried_keys:
        out.tried_keys.add(x=x, y=y, origin_x=origin_x, origin_y=origin_y)


def decode_chart(field: str, message: pb.Chart, step: int) -> Chart:
    width, height, left, top = message.width, message.height, message.left, message.top
    tiles, stamps, moved, tried_keys = message.tiles, message.seen_at, message.moved, message.tried_keys
    try:
        if not (3 <= width <= MAX_MAP_SIDE and 3 <= height <= MAX_MAP_SIDE):
            raise InvalidInput("width", f"{width} x {height}, but a side must be from 3 to {MAX_MAP_SIDE}")
        if abs(left) + abs(top) > _FURTHEST_CORNER:
            raise InvalidInput("left", f"the corner ({left}, {top}) is too far from the start")
        check_tiles("tiles", tiles, width, height)
        if (tiles[:height] + tiles[-height:] + tiles[::height] + tiles[height - 1 :: height]).strip(b"\0"):
            raise InvalidInput("tiles", "the outermost ring must be unseen")
        if len(stamps) != 4 * len(tiles):
            raise InvalidInput("seen_at", f"{len(stamps)} bytes for {width} x {height} cells of 4")

        # Over a bytearray an array is writable, which is the only kind that kernels are compiled for.
        seen_at = np.ndarray((width, height), INT32, bytearray(stamps))
        # On arrays this small, argmax takes a fraction of max's time.
        if seen_at.item(seen_at.argmax()) > step or seen_at.item(seen_at.argmin()) < NEVER:
            raise InvalidInput("seen_at", f"each must be from {NEVER} to the belief's step, {step}")
        rows = _decode_rows("moved", Moved, moved) if moved else ()
        for row in rows:
            within("moved.x", row.x, left, left + width - 1)
            within("moved.y", row.y, top, top + height - 1)
        tried = _decode_rows("tried_keys", TriedKey, tried_keys) if tried_keys else ()
    except InvalidInput as error:
        raise under(field, error) from None
    return record(
        Chart, (np.ndarray((width, height), UINT8, bytearray(tiles)), seen_at, left, top, rows, tried)
    )


def _decode_rows(field: str, kind: type[Row], messages: Sequence[pb.Provenance]) -> tuple[Row, ...]:
    at_most(field, messages, MAX_RECORDS)
    rows = tuple([record(kind, (row.x, row.y, row.origin_x, row.origin_y)) for row in messages])
    coordinate(field, min(map(min, rows)))
    coordinate(field, max(map(max, rows)))
    return rows
