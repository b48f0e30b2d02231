"""The five common kinds of learned rule that a `Rule` message can state, to and from rows.

A client in any language can read them in `ledger.rules`, and pass them back as `options.rules`.
"""

from collections.abc import Sequence
from itertools import product

from fogplan_core.belief.evidence import SETTLED, support_of
from fogplan_core.belief.ledger import LearnedModel, Ledger
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_RULES
from fogplan_core.wire.validation import at_most, count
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
_KINDS = {row: key for key, row in _ROWS.items()}


def encode_rules(ledger: Ledger) -> list[pb.Rule]:
    """The ledger's rows that have a kind; of those about one subject, the latest."""
    # A row about keys may be more general than a kind can say. The examples behind it are not.
    causes = (cause for each in ledger.model.examples if each.is_change for cause in each.causes)
    events = (cause.event for cause in causes if (cause.event.on, cause.aspect) == ("toggle", "becomes"))
    keys = [(_opening(str(event.tile), str(event.holding)), SETTLED) for event in events]
    values = {}
    for row, support in (*keys, *zip(ledger.rules, support_of(ledger), strict=True)):
        if row in _KINDS:
            kind, subject, value = _KINDS[row]
            values[kind, subject] = support.contradicted if kind == _BALLS_MOVE else value
    return [pb.Rule(kind=kind, subject=subject, value=value) for (kind, subject), value in values.items()]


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
