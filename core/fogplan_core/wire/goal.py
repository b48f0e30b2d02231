"""Goals on the wire."""

from dataclasses import asdict
from functools import lru_cache
from typing import Any

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Clause, Colour, Description, DoorState, Goal, Noun, Side, Verb
from fogplan_core.limits import MAX_CLAUSES
from fogplan_core.wire.checks import member, remembered
from fogplan_proto.v1 import belief_pb2 as pb


@lru_cache(maxsize=4096)
def encode_goal(goal: Goal) -> pb.Goal:
    return pb.Goal(stages=[pb.Stage(clauses=map(_encode_clause, stage)) for stage in goal.stages])


def _encode_clause(clause: Any) -> pb.Clause:
    return pb.Clause(
        verb=clause.verb,
        subject=_encode_description(clause.subject),
        beside=clause.beside and _encode_description(clause.beside),
        diagonal=clause.diagonal,
        say_done=clause.say_done,
        stays_open=clause.stays_open,
        tool=clause.tool and _encode_description(clause.tool),
    )


def _encode_description(description: Any) -> pb.Description:
    return pb.Description(**asdict(description))


@remembered(pb.Goal)
def decode_goal(message: pb.Goal) -> Goal:
    stages = message.stages
    if len(stages) > MAX_CLAUSES or sum(len(stage.clauses) for stage in stages) > MAX_CLAUSES:
        raise InvalidInput("goal", f"it passes the limit of {MAX_CLAUSES} clauses")
    return Goal(tuple(tuple(map(_decode_clause, stage.clauses)) for stage in stages))


def _decode_clause(message: pb.Clause) -> Clause:
    return Clause(
        member("goal.verb", Verb, message.verb),
        _decode_description(message.subject),
        _decode_description(message.beside) if message.HasField("beside") else None,
        message.diagonal,
        message.say_done,
        message.stays_open,
        _decode_description(message.tool) if message.HasField("tool") else None,
    )


def _decode_description(message: pb.Description) -> Description:
    return Description(
        member("goal.noun", Noun, message.noun),
        member("goal.colour", Colour, message.colour) if message.HasField("colour") else None,
        member("goal.side", Side, message.side) if message.side else None,
        member("goal.state", DoorState, message.state) if message.state else None,
        member("goal.room", Colour, message.room) if message.HasField("room") else None,
        message.same,
    )
