"""Converts a belief's map to and from the `Chart` message."""

import numpy as np

from fogplan_core.belief import NEVER, BeliefMap
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CELLS, MAX_MAP_SIDE
from fogplan_core.wire.codec import Scope, codec_of
from fogplan_core.wire.palette import check_tiles
from fogplan_core.wire.validation import at_most, under, within
from fogplan_proto.v1 import belief_pb2 as pb

UINT8, INT32 = np.dtype(np.uint8), np.dtype("<i4")
_CHART = codec_of(BeliefMap, pb.Chart)


def write_chart(out: pb.Chart, chart: BeliefMap) -> None:
    out.tiles, out.seen_at = chart.tiles.tobytes(), chart.seen_at.tobytes()
    out.width, out.height = chart.tiles.shape
    for x, y in chart.handled:
        out.handled.add(x=x, y=y)
    _CHART.write(out, chart)


def decode_chart(field: str, message: pb.Chart, scope: Scope) -> BeliefMap:
    """Raises InvalidInput, naming the part of `field` that is at fault."""
    width, height, left, top = message.width, message.height, message.left, message.top
    tiles, stamps, step = message.tiles, message.seen_at, scope.step
    try:
        if not (3 <= width <= MAX_MAP_SIDE and 3 <= height <= MAX_MAP_SIDE):
            raise InvalidInput("width", f"{width} x {height}, but a side must be from 3 to {MAX_MAP_SIDE}")
        check_tiles("tiles", tiles, width, height, scope.tiles)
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
        cells = np.ndarray((width, height), UINT8, bytearray(tiles))
        return _CHART.read(message, scope, {"tiles": cells, "seen_at": seen_at, "handled": handled})
    except InvalidInput as error:
        raise under(field, error) from None
