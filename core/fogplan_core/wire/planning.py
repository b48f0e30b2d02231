"""Converts the planner's requests and responses, in the expanded form, to and from their messages."""

from typing import Any

import numpy as np

from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import MAYBE_ENDED
from fogplan_core.limits import MAX_ACTIONS, MAX_MISSION_LENGTH, MAX_STEP, MAX_VIEW_SIDE
from fogplan_core.observation import Observation
from fogplan_core.planning import Abstention, Decision, Deed, Intent, Ranked, ReplanCause, Request, Response
from fogplan_core.wire.belief import SUBGOAL, write_belief
from fogplan_core.wire.chart import UINT8
from fogplan_core.wire.codec import Scope
from fogplan_core.wire.ledger import decode_divergences, encode_divergences
from fogplan_core.wire.options import decode_options, encode_options
from fogplan_core.wire.ranking import (
    decode_candidates,
    decode_prediction,
    decode_scores,
    encode_scores,
    write_prediction,
)
from fogplan_core.wire.resuming import decode_resumed
from fogplan_core.wire.validation import at_most, member, within
from fogplan_core.world.tiles import TILE_COUNT
from fogplan_proto.v1 import planner_pb2 as pb

_USUAL_CHANNELS = 3
_ANY_BELIEF = Scope(MAX_STEP, bytes(range(TILE_COUNT)))


def write_request(out: pb.PlanRequest, request: Request) -> None:
    (image, direction, mission, counters), belief = request.observation, request.belief
    executed_action, options = request.executed_action, request.options
    out.ended, out.outcome = request.ended, request.outcome  # type: ignore[assignment]
    seen, (width, height, channels) = out.observation, image.shape
    seen.image, seen.width, seen.height, seen.mission = image.tobytes(), width, height, mission
    seen.channels = 0 if channels == _USUAL_CHANNELS else channels
    if direction is not None:
        seen.direction = direction
    seen.counters.update(counters or {})
    if request.reward is not None:
        out.reward = request.reward
    if belief is not None:
        write_belief(out.belief, belief)
    if executed_action is not None:
        out.executed_action = executed_action  # type: ignore[assignment]
    if chosen := encode_options(options):
        out.options.MergeFromString(chosen)


def check_sizes(width: int, height: int, mission: str) -> None:
    if width > MAX_VIEW_SIDE or height > MAX_VIEW_SIDE:
        raise InvalidInput(
            "observation.image", f"{width} x {height}, but the limit is {MAX_VIEW_SIDE} a side"
        )
    at_most("observation.mission", mission, MAX_MISSION_LENGTH)


def decode_request(message: pb.PlanRequest) -> Request:
    """Raises InvalidInput. The planner itself validates the image's cells."""
    seen, has = message.observation, message.HasField
    image, shape = seen.image, (seen.width, seen.height, seen.channels or _USUAL_CHANNELS)
    check_sizes(*shape[:2], seen.mission)
    if len(image) != shape[0] * shape[1] * shape[2] or not image:
        raise InvalidInput("observation.image", f"{len(image)} bytes for a shape of {list(shape)}")
    direction = within("observation.direction", seen.direction, 0, 3) if seen.HasField("direction") else None
    options = decode_options(message.options.SerializeToString())
    executed = message.executed_action
    return Request(
        observation=Observation(
            np.ndarray(shape, UINT8, bytearray(image)), direction, seen.mission, dict(seen.counters) or None
        ),
        belief=decode_resumed(message.belief, options.world) if has("belief") else None,
        executed_action=within("executed_action", executed, 0, MAX_ACTIONS - 1)
        if has("executed_action")
        else None,
        options=options,
        ended=message.ended,
        outcome=within("outcome", message.outcome, 0, MAYBE_ENDED),
        reward=message.reward if has("reward") else None,
    )


def write_response(out: pb.PlanResponse, response: Response, request: pb.PlanRequest) -> None:
    decision: Any = response.decision
    write_belief(out.belief, response.belief)
    SUBGOAL.write(out.subgoal, decision.subgoal)
    out.reason, out.idle_action = decision.reason, decision.idle_action
    out.plan.extend(decision.plan)
    if decision.action is None:
        out.abstention = decision.abstention
    else:
        out.action = decision.action
    if decision.divergences:
        out.divergences.extend(encode_divergences(decision.divergences))
    if decision.cause is not None or decision.nodes:
        work = out.statistics
        work.nodes, work.cause = decision.nodes, decision.cause or 0  # type: ignore[assignment]
        work.ranker, work.ranker_fallback = decision.ranker, decision.ranker_fallback
    if (ranked := decision.ranked) is not None:
        out.ranked.candidates, out.ranked.scores = ranked.candidates.tobytes(), encode_scores(ranked.scores)
        write_prediction(out.ranked.prediction, decision.prediction)
    if decision.costs is not None:
        out.costs.extend(decision.costs)
        out.costs_to_goal = decision.costs_to_goal
        out.returns.extend(decision.returns or ())
    if request.with_intent:
        out.intent.sentence = decision.intent.sentence
        out.intent.deeds.extend(pb.Deed(**deed._asdict()) for deed in decision.intent.deeds)


def decode_decision(message: pb.PlanResponse) -> Decision:
    has, work = message.HasField, message.statistics
    deeds = (Deed(**{name: getattr(each, name) for name in Deed._fields}) for each in message.intent.deeds)
    return Decision(
        action=message.action if has("action") else None,
        reason=message.reason,
        plan=tuple(message.plan[:]),
        subgoal=SUBGOAL.read(message.subgoal, _ANY_BELIEF, {}),
        nodes=work.nodes,
        cause=member("statistics.cause", ReplanCause, work.cause) if work.cause else None,
        abstention=None if has("action") else member("abstention", Abstention, message.abstention),
        divergences=decode_divergences(message.divergences),
        ranker=work.ranker,
        ranker_fallback=work.ranker_fallback,
        ranked=decode_ranked(message.ranked.candidates, message.ranked.scores),
        idle_action=message.idle_action,
        intent=Intent(tuple(deeds), message.intent.sentence),
        costs=tuple(message.costs) or None,
        costs_to_goal=message.costs_to_goal,
        returns=tuple(message.returns) or None,
        prediction=decode_prediction(message.ranked.prediction),
    )


def decode_ranked(candidates: bytes, scores: bytes) -> Ranked | None:
    if not candidates:
        return None
    rows = decode_candidates(candidates)
    return Ranked(rows, decode_scores(scores, len(rows)))
