"""The planner's requests and responses on the wire."""

from functools import lru_cache
from typing import Any

import numpy as np

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import DEFAULT_NODE_BUDGET, MAX_MISSION_LENGTH, MAX_NODE_BUDGET, MAX_VIEW_SIDE
from fogplan_core.observation import Footing, Observation
from fogplan_core.planning import Abstention, Decision, Options, Ranked, ReplanCause, Request, Response
from fogplan_core.wire.belief import decode_belief, decode_subgoal, write_belief, write_subgoal
from fogplan_core.wire.chart import UINT8
from fogplan_core.wire.checks import at_most, member, record, remembered, under, within
from fogplan_core.wire.goal import decode_goal, encode_goal
from fogplan_core.wire.ledger import decode_divergences, decode_rules, encode_divergences, encode_rules
from fogplan_core.wire.ranking import decode_candidates, decode_scores, encode_scores
from fogplan_proto.v1 import belief_pb2
from fogplan_proto.v1 import planner_pb2 as pb

_USUAL_OPTIONS = Options()


def write_request(out: pb.PlanRequest, request: Request) -> None:
    """The request's belief may be a token: the message that an earlier response held."""
    (image, direction, mission), _, executed_action, options, out.ended = request
    belief: Any = request.belief
    width, height, _ = image.shape
    _check_sizes(width, height, mission)
    observation = out.observation
    observation.image, observation.width, observation.height = image.tobytes(), width, height
    try:
        observation.mission = mission
    except ValueError:
        raise InvalidInput("observation.mission", "it is not valid Unicode") from None
    if direction is not None:
        observation.direction = direction
    if type(belief) is belief_pb2.Belief:
        out.belief.CopyFrom(belief)
    elif belief is not None:
        write_belief(out.belief, belief)
    if executed_action is not None:
        out.executed_action = executed_action  # type: ignore[assignment]
    if options != _USUAL_OPTIONS:
        out.options.CopyFrom(_encode_options(options))


@lru_cache(maxsize=1024)
def _encode_options(options: Any) -> pb.Options:
    return pb.Options(
        goal=options.goal and encode_goal(options.goal),
        node_budget=options.node_budget,
        rules=encode_rules(options.rules),
        tile_types=[pb.TileType(number=number, footing=footing) for number, footing in options.tile_types],
        done_actions=options.done_actions,
        explain=options.explain,
    )


def _check_sizes(width: int, height: int, mission: str) -> None:
    if width > MAX_VIEW_SIDE or height > MAX_VIEW_SIDE:
        raise InvalidInput(
            "observation.image", f"{width} x {height}, but the limit is {MAX_VIEW_SIDE} a side"
        )
    at_most("observation.mission", mission, MAX_MISSION_LENGTH)


def decode_request(message: pb.PlanRequest) -> Request:
    """The image's cells, the direction and the action are left to the planner, which checks them."""
    seen, has = message.observation, message.HasField
    image, width, height, mission = seen.image, seen.width, seen.height, seen.mission
    _check_sizes(width, height, mission)
    if len(image) != width * height * 3 or not image:
        raise InvalidInput("observation.image", f"{len(image)} bytes for a shape of [{width}, {height}, 3]")
    direction = seen.direction if seen.HasField("direction") else None
    fields = (
        record(Observation, (np.ndarray((width, height, 3), UINT8, bytearray(image)), direction, mission)),
        decode_belief(message.belief) if has("belief") else None,
        message.executed_action if has("executed_action") else None,
        _decode_options(message.options) if has("options") else _USUAL_OPTIONS,
        message.ended,
    )
    return record(Request, fields)


@remembered(pb.Options)
def _decode_options(message: pb.Options) -> Options:
    budget = message.node_budget if message.HasField("node_budget") else DEFAULT_NODE_BUDGET
    try:
        at_most("tile_types", message.tile_types, 255)
        return Options(
            decode_goal(message.goal) if message.HasField("goal") else None,
            within("node_budget", budget, 1, MAX_NODE_BUDGET),
            decode_rules(message.rules),
            tuple(
                (
                    within("tile_types.number", t.number, 11, 255),
                    member("tile_types.footing", Footing, t.footing),
                )
                for t in message.tile_types
            ),
            message.done_actions,
            message.explain,
        )
    except InvalidInput as error:
        raise under("options", error) from None


def write_response(out: pb.PlanResponse, response: Response) -> None:
    decision: Any = response.decision
    action, out.reason, plan, subgoal, nodes, cause, abstention, divergences, ranker, fallback, ranked = (
        decision
    )
    write_belief(out.belief, response.belief)
    write_subgoal(out.subgoal, subgoal)
    out.plan.extend(plan)
    if action is None:
        out.abstention = abstention
    else:
        out.action = action
    if divergences:
        out.divergences.extend(encode_divergences(divergences))
    if cause is not None:
        work = out.statistics
        work.nodes, work.cause, work.ranker, work.ranker_fallback = nodes, cause, ranker, fallback
    if ranked is not None:
        out.ranked.candidates, out.ranked.scores = ranked.candidates.tobytes(), encode_scores(ranked.scores)


def decode_decision(message: pb.PlanResponse) -> Decision:
    action, abstention = None, None
    if message.HasField("action"):
        action = message.action
    else:
        abstention = member("abstention", Abstention, message.abstention)
    nodes, cause, ranker, fallback, ranked = 0, None, "", False, None
    if message.HasField("statistics"):
        work = message.statistics
        nodes, ranker, fallback = work.nodes, work.ranker, work.ranker_fallback
        cause = member("statistics.cause", ReplanCause, work.cause)
        if message.HasField("ranked"):
            candidates = decode_candidates(message.ranked.candidates)
            ranked = Ranked(candidates, decode_scores(message.ranked.scores, len(candidates)))
    plan, subgoal = tuple(message.plan[:]), decode_subgoal(message.subgoal)
    divergences = decode_divergences(message.divergences)
    return record(
        Decision,
        (
            action,
            message.reason,
            plan,
            subgoal,
            nodes,
            cause,
            abstention,
            divergences,
            ranker,
            fallback,
            ranked,
        ),
    )
