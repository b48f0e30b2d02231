"""Converts the ranker's queries, in the expanded form, and its scores to and from their messages."""

import numpy as np

from fogplan_core.belief import Belief
from fogplan_core.belief.records import State
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CANDIDATES, MAX_CELLS, MAX_STEP
from fogplan_core.options import Options
from fogplan_core.ports import CANDIDATE_COLUMNS, OPEN_BOX_AHEAD, Candidates, RankQuery, Scores
from fogplan_core.prediction import PLANES, Prediction
from fogplan_core.wire.belief import decode_belief, write_belief
from fogplan_core.wire.chart import INT32
from fogplan_core.wire.options import encode_options
from fogplan_core.wire.packed import PackedSlot
from fogplan_proto.v1 import monitor_pb2, prediction_pb2
from fogplan_proto.v1 import ranker_pb2 as pb

_FLOAT32 = np.dtype("<f4")
_ROW_BYTES = CANDIDATE_COLUMNS * INT32.itemsize
_COLUMN_NAMES = ("x", "y", "heading", "kind", "distance", "gain")
_USUAL = Options()


def write_rank_query(out: pb.RankQuery, query: RankQuery, options: Options = _USUAL) -> None:
    write_belief(out.belief, query.belief)
    out.candidates = query.candidates.tobytes()
    out.experiment, out.done_actions = options.experiment, options.done_actions


def decode_slot(message: pb.RankQuery | monitor_pb2.CheckQuery) -> tuple[Belief, PackedSlot]:
    """The query's belief, as a value and in the packed form."""
    belief = decode_belief(message.belief)
    options = Options(world=belief.world, experiment=message.experiment, done_actions=message.done_actions)
    return belief, PackedSlot.of(belief, encode_options(options))


def decode_candidates(data: bytes) -> Candidates:
    rows, rest = divmod(len(data), _ROW_BYTES)
    if rest or not 1 <= rows <= MAX_CANDIDATES:
        raise InvalidInput(
            "candidates", f"{len(data)} bytes are not 1 to {MAX_CANDIDATES} rows of {_ROW_BYTES}"
        )
    return np.ndarray((rows, CANDIDATE_COLUMNS), INT32, bytearray(data))


def candidates_on(state: State, data: bytes) -> Candidates:
    """Decode candidates. Raises InvalidInput unless each is inside the outer ring of the state's map."""
    candidates, left, top = decode_candidates(data), state.left, state.top
    low = left + 1, top + 1, 0, 0, 0, 1
    high = left + state.width - 2, top + state.height - 2, 3, OPEN_BOX_AHEAD, MAX_STEP, MAX_STEP
    outside = (candidates < low) | (candidates > high)
    if outside.item(first := outside.argmax()):
        row, column = divmod(int(first), CANDIDATE_COLUMNS)
        raise InvalidInput(
            f"candidates[{row}].{_COLUMN_NAMES[column]}",
            f"{candidates[row, column]} is not from {low[column]} to {high[column]}",
        )
    return candidates


def write_prediction(out: prediction_pb2.Prediction, prediction: Prediction | None) -> None:
    if prediction:
        out.MergeFrom(prediction_pb2.Prediction(**prediction._asdict()))


def decode_prediction(message: prediction_pb2.Prediction) -> Prediction | None:
    if not (cells := message.cells):
        return None
    if not message.height or len(cells) % (PLANES * message.height) or len(cells) > PLANES * MAX_CELLS:
        raise InvalidInput("prediction.cells", f"{len(cells)} bytes for {message.height} rows")
    return Prediction(**{name: getattr(message, name) for name in Prediction._fields})


def encode_scores(scores: Scores) -> bytes:
    return np.asarray(scores, _FLOAT32).tobytes()


def decode_scores(data: bytes, count: int) -> Scores:
    if len(data) != count * _FLOAT32.itemsize:
        raise InvalidInput("scores", f"{len(data)} bytes for {count} candidates")
    return np.ndarray(count, _FLOAT32, bytearray(data))
