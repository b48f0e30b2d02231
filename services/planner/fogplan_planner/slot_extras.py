"""Converts a decision's `Extras` to and from the `Annex` message of a packed answer."""

from fogplan_core.wire.ledger import decode_divergences, encode_divergences
from fogplan_core.wire.packed import layout_of
from fogplan_core.wire.planning import decode_ranked
from fogplan_core.wire.ranking import decode_prediction, encode_scores, write_prediction
from fogplan_planner.decisions import Extras
from fogplan_planner.results import Result
from fogplan_proto.v1.packed_pb2 import Annex

PLANNER_LAYOUT = layout_of(Result)


def write_extras(out: Annex, extras: Extras) -> None:
    out.reason, out.plan = extras.reason, extras.plan
    out.ranker, out.ranker_fallback = extras.ranker, extras.fell_back
    out.divergences.extend(encode_divergences(extras.divergences))
    out.costs.extend(extras.costs or ())
    if extras.ranked is not None:
        out.candidates, out.scores = extras.ranked.candidates.tobytes(), encode_scores(extras.ranked.scores)
        write_prediction(out.prediction, extras.prediction)


def decode_extras(message: Annex) -> Extras:
    return Extras(
        divergences=decode_divergences(message.divergences),
        reason=message.reason,
        plan=message.plan,
        ranker=message.ranker,
        fell_back=message.ranker_fallback,
        ranked=decode_ranked(message.candidates, message.scores),
        prediction=decode_prediction(message.prediction),
        costs=tuple(message.costs) or None,
    )
