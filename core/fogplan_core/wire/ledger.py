"""The monitor's evidence on the wire."""

from collections.abc import Iterable, Sequence

from fogplan_core.belief.ledger import (
    MAX_STRIDE,
    MAX_TRIES,
    BlindRun,
    Divergence,
    DivergenceKind,
    Ledger,
    Rule,
    RuleKind,
    Trial,
)
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_RECORDS, MAX_RULES, MAX_STEP
from fogplan_core.wire.checks import TILES, at_most, coordinate, held, member, remembered, under, within
from fogplan_core.world.actions import DONE
from fogplan_core.world.tiles import COLOUR_COUNT, KIND_COUNT
from fogplan_proto.v1 import belief_pb2 as pb

NO_EVIDENCE = Ledger()

# For each kind of rule: its highest subject, and its lowest and highest value.
_RULE_RANGES = {
    RuleKind.KEY_OPENS: (COLOUR_COUNT - 1, 0, COLOUR_COUNT - 1),
    RuleKind.KEY_USED_UP: (0, 0, 0),
    RuleKind.TOGGLES: (0, 1, MAX_TRIES),
    RuleKind.STRIDE: (0, 1, MAX_STRIDE),
    RuleKind.BALLS_MOVE: (0, 0, MAX_STEP),
    RuleKind.TURNS_EXCHANGED: (KIND_COUNT * 8 - 1, 0, 0),
}


def encode_ledger(ledger: Ledger) -> pb.Ledger:
    run = ledger.blind_run
    return pb.Ledger(
        trials=[pb.Trial(**trial._asdict()) for trial in ledger.trials],
        rules=encode_rules(ledger.rules),
        slips=ledger.slips,
        blind_run=pb.BlindRun(**run._asdict()) if run else None,
        jolted=ledger.jolted,
        contrary_turns=ledger.contrary_turns,
        relocking=[pb.Cell(x=x, y=y) for x, y in ledger.relocking],
    )


def encode_rules(rules: Iterable[Rule]) -> list[pb.Rule]:
    return [pb.Rule(**rule._asdict()) for rule in rules]


def encode_divergences(divergences: Iterable[Divergence]) -> list[pb.Divergence]:
    return [pb.Divergence(**divergence._asdict()) for divergence in divergences]


@remembered(pb.Ledger)
def decode_ledger(message: pb.Ledger) -> Ledger:
    try:
        at_most("trials", message.trials, MAX_RECORDS)
        at_most("relocking", message.relocking, MAX_RECORDS)
        return Ledger(
            tuple(map(_decode_trial, message.trials)),
            decode_rules(message.rules),
            within("slips", message.slips, 0, MAX_STEP),
            _decode_run(message.blind_run) if message.HasField("blind_run") else None,
            within("contrary_turns", message.contrary_turns, 0, MAX_STEP),
            tuple(
                (coordinate("relocking.x", at.x), coordinate("relocking.y", at.y)) for at in message.relocking
            ),
            message.jolted,
        )
    except InvalidInput as error:
        raise under("ledger", error) from None


def _decode_trial(message: pb.Trial) -> Trial:
    return Trial(
        coordinate("trials.x", message.x),
        coordinate("trials.y", message.y),
        within("trials.action", message.action, 0, DONE),
        held("trials.hand", message.hand),
        within("trials.failures", message.failures, 0, MAX_STEP),
        within("trials.successes", message.successes, 0, MAX_STEP),
    )


def _decode_run(message: pb.BlindRun) -> BlindRun:
    return BlindRun(
        coordinate("blind_run.x", message.x),
        coordinate("blind_run.y", message.y),
        within("blind_run.heading", message.heading, 0, 3),
        within("blind_run.length", message.length, 1, MAX_STEP),
        within("blind_run.first_step", message.first_step, 0, MAX_STEP),
        within("blind_run.unchecked", message.unchecked, 0, MAX_STEP),
    )


def decode_rules(messages: Sequence[pb.Rule]) -> tuple[Rule, ...]:
    at_most("rules", messages, MAX_RULES)
    rules = tuple(map(_decode_rule, messages))
    if len({rule[:2] for rule in rules}) < len(rules):
        raise InvalidInput("rules", "two have the same kind and subject")
    return rules


def _decode_rule(message: pb.Rule) -> Rule:
    kind = member("rules.kind", RuleKind, message.kind)
    subjects, low, high = _RULE_RANGES[kind]
    subject = within("rules.subject", message.subject, 0, subjects)
    if kind == RuleKind.TURNS_EXCHANGED and subject not in TILES:
        raise InvalidInput("rules.subject", f"{subject} is not a tile")
    return Rule(kind, subject, within("rules.value", message.value, low, high))


def decode_divergences(messages: Sequence[pb.Divergence]) -> tuple[Divergence, ...]:
    if not messages:
        return ()
    at_most("divergences", messages, MAX_RECORDS)
    return tuple(
        Divergence(member("divergences.kind", DivergenceKind, m.kind), m.x, m.y, m.detail) for m in messages
    )
