"""The ranker's queries and scores on the wire."""

import numpy as np

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CANDIDATES, MAX_STEP
from fogplan_core.ports import CANDIDATE_COLUMNS, OPEN_BOX_AHEAD, Candidates, RankQuery, Scores
from fogplan_core.wire.belief import decode_belief, write_belief
from fogplan_core.wire.chart import INT32
from fogplan_proto.v1 import ranker_pb2 as pb

_FLOAT32 = np.dtype("<f4")
_ROW_BYTES = CANDIDATE_COLUMNS * INT32.itemsize
_COLUMN_NAMES = ("x", "y", "heading", "kind", "distance", "gain")


def write_rank_query(out: pb.RankQuery, query: RankQuery) -> None:
    write_belief(out.belief, query.belief)
    out.candidates = query.candidates.tobytes()


def decode_rank_query(message: pb.RankQuery) -> RankQuery:
    belief, candidates = decode_belief(message.belief), decode_candidates(message.candidates)
    left, top, (width, height) = belief.chart.left, belief.chart.top, belief.chart.tiles.shape
    low = left + 1, top + 1, 0, 0, 0, 1
    high = left + width - 2, top + height - 2, 3, OPEN_BOX_AHEAD, MAX_STEP, MAX_STEP
    outside = (candidates < low) | (candidates > high)
    if outside.item(first := outside.argmax()):
        row, column = divmod(int(first), CANDIDATE_COLUMNS)
        raise InvalidInput(
            f"candidates[{row}].{_COLUMN_NAMES[column]}",
            f"{candidates[row, column]} is not from {low[column]} to {high[column]}",
        )
    return RankQuery(belief, candidates)


def decode_candidates(data: bytes) -> Candidates:
    rows, rest = divmod(len(data), _ROW_BYTES)
    if rest or not 1 <= rows <= MAX_CANDIDATES:
        raise InvalidInput(
            "candidates", f"{len(data)} bytes are not 1 to {MAX_CANDIDATES} rows of {_ROW_BYTES}"
        )
    return np.ndarray((rows, CANDIDATE_COLUMNS), INT32, bytearray(data))


def encode_scores(scores: Scores) -> bytes:
    return np.asarray(scores, _FLOAT32).tobytes()


def decode_scores(data: bytes, count: int) -> Scores:
    if len(data) != count * _FLOAT32.itemsize:
        raise InvalidInput("scores", f"{len(data)} bytes for {count} candidates")
    return np.ndarray(count, _FLOAT32, bytearray(data))
