"""Reads the fields that only belief formats 1 and 2 wrote. Users have stored files in both."""

from google.protobuf.message import Message

from fogplan_core.wire.validation import within
from fogplan_core.world.episode_flags import ALL_EPISODE_FLAGS
from fogplan_proto.v1 import belief_pb2 as pb

_FORMAT_1_FLAG_BITS = 9


def upgraded(old: pb.Belief) -> pb.Belief:
    """A copy of an old message, with each true value moved from its `own_` field to the field itself."""
    new = pb.Belief()
    new.CopyFrom(old)
    parts: list[tuple[Message, str]]
    parts = [(new, "hand"), (new, "destroyed"), (new.plan.subgoal, "tile"), (new.plan.subgoal, "purpose")]
    parts += [(new.chart, "tiles"), (new.shelved, "tiles"), *((trial, "hand") for trial in new.ledger.trials)]
    for message, name in parts:
        if own := getattr(message, f"own_{name}"):
            setattr(message, name, own)
    more_flags = within("more_signs", old.more_signs, 0, ALL_EPISODE_FLAGS >> _FORMAT_1_FLAG_BITS)
    new.signs |= more_flags << _FORMAT_1_FLAG_BITS
    return new
