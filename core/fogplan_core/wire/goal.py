"""Converts goals to and from the `Goal` message."""

from typing import Any

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Clause, Colour, Description, DoorState, Goal, Noun, Side, Verb
from fogplan_core.limits import MAX_CLAUSES
from fogplan_core.wire.sized_cache import SizedCache, by_identity
from fogplan_core.wire.validation import at_most, member
from fogplan_proto.v1 import belief_pb2 as pb

_LONGEST_NAME = 80


@by_identity
def encode_goal(goal: Goal) -> bytes:
    """The serialised message. A cached message object would keep its own protobuf arena alive."""
    stages = [pb.Stage(clauses=map(_encode_clause, stage)) for stage in goal.stages]
    return pb.Goal(stages=stages, never=map(_encode_clause, goal.never)).SerializeToString()


def _encode_clause(clause: Any) -> pb.Clause:
    return pb.Clause(
        verb=clause.verb,
        subject=_encode_description(clause.subject),
        beside=clause.beside and _encode_description(clause.beside),
        diagonal=clause.diagonal,
        say_done=clause.say_done,
        stays_open=clause.stays_open,
        tool=clause.tool and _encode_description(clause.tool),
        count=None if clause.count == 1 else clause.count,
        instead=clause.instead,
    )


def _encode_description(thing: Any) -> pb.Description:
    words = {field: getattr(thing, field) for field in ("noun", "colour", "state", "room", "unlike")}
    return pb.Description(
        side=thing.side,
        same=thing.same,
        nearest=thing.nearest,
        by=thing.by and _encode_description(thing.by),
        **{f"{field}_name" if isinstance(word, str) else field: word for field, word in words.items()},
    )


def decode_goal(message: pb.Goal) -> Goal:
    return _goal_in(message.SerializeToString())


@SizedCache
def _goal_in(data: bytes) -> Goal:
    message = pb.Goal.FromString(data)
    stages = message.stages
    if len(stages) > MAX_CLAUSES or sum(len(stage.clauses) for stage in stages) > MAX_CLAUSES:
        raise InvalidInput("goal", f"it passes the limit of {MAX_CLAUSES} clauses")
    at_most("goal.never", message.never, MAX_CLAUSES)
    return Goal(
        tuple(tuple(map(_decode_clause, stage.clauses)) for stage in stages),
        tuple(map(_decode_clause, message.never)),
    )


def _decode_clause(message: pb.Clause) -> Clause:
    return Clause(
        verb=member("goal.verb", Verb, message.verb),
        subject=_decode_description(message.subject),
        beside=_decode_description(message.beside) if message.HasField("beside") else None,
        diagonal=message.diagonal,
        say_done=message.say_done,
        stays_open=message.stays_open,
        tool=_decode_description(message.tool) if message.HasField("tool") else None,
        count=message.count if message.HasField("count") else 1,
        instead=message.instead,
    )


def _decode_description(message: pb.Description) -> Description:
    return Description(
        noun=_name(message, "noun") or member("goal.noun", Noun, message.noun),
        colour=_colour(message, "colour"),
        side=member("goal.side", Side, message.side) if message.side else None,
        state=_name(message, "state")
        or (member("goal.state", DoorState, message.state) if message.state else None),
        room=_colour(message, "room"),
        same=message.same,
        nearest=message.nearest,
        unlike=_colour(message, "unlike"),
        by=_decode_description(message.by) if message.HasField("by") else None,
    )


def _name(message: pb.Description, field: str) -> str:
    name: str = getattr(message, f"{field}_name")
    at_most(f"goal.{field}_name", name, _LONGEST_NAME)
    return name


def _colour(message: Any, field: str) -> Colour | str | None:
    stock = member(f"goal.{field}", Colour, getattr(message, field)) if message.HasField(field) else None
    return _name(message, field) or stock
