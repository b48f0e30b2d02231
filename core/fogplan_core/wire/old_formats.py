"""Reads the fields that only belief formats 1 and 2 wrote. Users have stored files in both."""

from typing import Annotated, NamedTuple

from annotated_types import Interval, MaxLen
from google.protobuf.message import Message

from fogplan_core.belief.examples import ActionCount, examples_stating
from fogplan_core.belief.ledger import LearnedModel, Support
from fogplan_core.limits import MAX_ACTIONS, MAX_EXAMPLES, MAX_MISSION_LENGTH, MAX_RULES, MAX_STEP
from fogplan_core.wire.validation import field_path, within
from fogplan_core.world.actions import PRIMITIVE_NAMES, PRIMITIVES
from fogplan_core.world.episode_flags import ALL_EPISODE_FLAGS
from fogplan_core.world.names import Names
from fogplan_core.world.rows import Primitive, Rule
from fogplan_core.world.validity import checked_classes
from fogplan_proto.v1 import belief_pb2 as pb

_FORMAT_1_FLAG_BITS = 9
_Times = Annotated[int, Interval(le=MAX_STEP)]
_Number = Annotated[int, Interval(ge=0, lt=MAX_ACTIONS)]
_Primitive = Annotated[int, Interval(ge=0, lt=PRIMITIVES)]


class OldModel(NamedTuple):
    """The learner's state in format 2."""

    support: Annotated[tuple[Support, ...], MaxLen(MAX_RULES)] = ()
    actions: Annotated[tuple[Primitive, ...], MaxLen(MAX_ACTIONS)] = ()
    # How often each action number acted as a primitive.
    confusions: Annotated[tuple[tuple[_Number, _Primitive, _Times], ...], MaxLen(MAX_EXAMPLES)] = ()
    goal: Annotated[str, MaxLen(MAX_MISSION_LENGTH)] = ""
    noisy: bool = False
    # An event as a rule, how often it was confirmed and contradicted, and whether it was as declared.
    examples: Annotated[tuple[tuple[Rule, _Times, int, bool], ...], MaxLen(MAX_EXAMPLES)] = ()


def upgraded_model(old: OldModel, names: Names) -> LearnedModel:
    """The same evidence in today's form. Raises InvalidInput."""
    with field_path("learned.lore.examples"):
        seen = [(checked_classes(rule, names), times) for rule, times, *_ in old.examples if times > 0]
    examples = tuple(example for rule, times in seen for example in examples_stating(rule, names, times))
    counts = tuple(
        ActionCount(number, (PRIMITIVE_NAMES[primitive],), True, times)
        for number, primitive, times in old.confusions
        if times > 0
    )
    return LearnedModel(old.support, old.actions, counts, old.goal, old.noisy, examples[-MAX_EXAMPLES:])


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
