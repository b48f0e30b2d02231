"""Reads the fields that only belief formats 1 and 2 wrote. Users have stored files in both."""

from collections.abc import Sequence
from itertools import product

from google.protobuf.message import Message

from fogplan_core.belief.evidence import SETTLED
from fogplan_core.belief.ledger import LearnedModel, Ledger
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_RULES
from fogplan_core.wire.validation import at_most, count, within
from fogplan_core.world.episode_flags import ALL_EPISODE_FLAGS
from fogplan_core.world.rows import MAX_STRIDE, MAX_TRIES, Row, Rule, Traits
from fogplan_core.world.tiles import COLOUR_NAMES
from fogplan_proto.v1 import belief_pb2 as pb


def _opening(lock: str, key: str) -> Rule:
    return Rule("toggle", lock, key, only=True, becomes="open door")


_BALLS_MOVE = pb.RULE_KIND_BALLS_MOVE
# The row for each kind, subject and value of a `Rule` message.
_ROWS: dict[tuple[pb.RuleKind.ValueType, int, int], Row] = {
    **{
        (pb.RULE_KIND_KEY_OPENS, subject, value): _opening(f"locked {lock} door", f"{key} key")
        for (subject, lock), (value, key) in product(enumerate(COLOUR_NAMES), repeat=2)
    },
    (pb.RULE_KIND_KEY_USED_UP, 0, 0): Rule(
        "toggle", "locked door", "same key", becomes="open door", hand="nothing"
    ),
    **{(pb.RULE_KIND_TOGGLES, 0, n): Traits("door", tries=n) for n in range(1, MAX_TRIES + 1)},
    **{(pb.RULE_KIND_STRIDE, 0, n): Rule("step", stride=n) for n in range(1, MAX_STRIDE + 1)},
    (_BALLS_MOVE, 0, 0): Traits("ball", moves=True),
}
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


def decode_rules(messages: Sequence[pb.Rule]) -> Ledger:
    """A ledger with only the rows that these `Rule` messages stand for."""
    at_most("rules", messages, MAX_RULES)
    if len({(each.kind, each.subject) for each in messages}) < len(messages):
        raise InvalidInput("rules", "two have the same kind and subject")
    rows, support = [], []
    for each in messages:
        frames = count("rules.value", each.value) if each.kind == _BALLS_MOVE else 0
        if (row := _ROWS.get((each.kind, each.subject, each.value - frames))) is None:
            raise InvalidInput(
                "rules", f"no rule has kind {each.kind}, subject {each.subject} and value {each.value}"
            )
        rows.append(row)
        support.append(SETTLED._replace(contradicted=frames))
    return Ledger(rules=tuple(rows), model=LearnedModel(tuple(support)))
