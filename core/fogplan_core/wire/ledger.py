"""The monitor's evidence on the wire."""

from collections.abc import Iterable, Sequence

from fogplan_core.belief.ledger import BlindRun, Divergence, DivergenceKind, Ledger, Trial
from fogplan_core.limits import MAX_RECORDS, MAX_STEP
from fogplan_core.wire.checks import at_most, coordinate, count, field_path, member, within
from fogplan_core.wire.learned import decode_learned, encode_learned
from fogplan_core.wire.palette import as_stock, seen_tile
from fogplan_core.wire.rule_kinds import decode_rules, encode_rules
from fogplan_core.world.actions import DONE
from fogplan_core.world.model import World
from fogplan_proto.v1 import belief_pb2 as pb

NO_EVIDENCE = Ledger()


def encode_ledger(ledger: Ledger, like: bytes) -> pb.Ledger:
    run, rules = ledger.blind_run, encode_rules(ledger)
    by_kinds = decode_rules(rules) if rules else NO_EVIDENCE
    return pb.Ledger(
        trials=[_encode_trial(trial, like) for trial in ledger.trials],
        rules=rules,
        slips=ledger.slips,
        blind_run=pb.BlindRun(**run._asdict()) if run else None,
        jolted=ledger.map_suspect,
        contrary_turns=ledger.contrary_turns,
        relocking=[pb.Cell(x=x, y=y) for x, y in ledger.relocking],
        learned=""
        if (by_kinds.rules, by_kinds.model) == (ledger.rules, ledger.model)
        else encode_learned(ledger),
        rounds=ledger.rounds,
    )


def _encode_trial(trial: Trial, like: bytes) -> pb.Trial:
    hand, own_hand = as_stock(trial.hand, like)
    return pb.Trial(**trial._replace(hand=hand)._asdict(), own_hand=own_hand)


def encode_divergences(divergences: Iterable[Divergence]) -> list[pb.Divergence]:
    return [pb.Divergence(**divergence._asdict()) for divergence in divergences]


def decode_ledger(message: pb.Ledger, world: World, known: bytes) -> Ledger:
    with field_path("ledger"):
        at_most("trials", message.trials, MAX_RECORDS)
        at_most("relocking", message.relocking, MAX_RECORDS)
        learned = decode_learned(message.learned, world) if message.learned else decode_rules(message.rules)
        return learned._replace(
            trials=tuple(_decode_trial(trial, known) for trial in message.trials),
            slips=count("slips", message.slips),
            blind_run=_decode_run(message.blind_run) if message.HasField("blind_run") else None,
            contrary_turns=count("contrary_turns", message.contrary_turns),
            relocking=tuple(
                (coordinate("relocking.x", at.x), coordinate("relocking.y", at.y)) for at in message.relocking
            ),
            map_suspect=message.jolted,
            rounds=count("rounds", message.rounds),
        )


def _decode_trial(message: pb.Trial, known: bytes) -> Trial:
    return Trial(
        coordinate("trials.x", message.x),
        coordinate("trials.y", message.y),
        within("trials.action", message.action, 0, DONE),
        seen_tile("trials.hand", message.own_hand or message.hand, known),
        count("trials.failures", message.failures),
        count("trials.successes", message.successes),
    )


def _decode_run(message: pb.BlindRun) -> BlindRun:
    return BlindRun(
        coordinate("blind_run.x", message.x),
        coordinate("blind_run.y", message.y),
        within("blind_run.heading", message.heading, 0, 3),
        within("blind_run.length", message.length, 1, MAX_STEP),
        count("blind_run.first_step", message.first_step),
        count("blind_run.unchecked", message.unchecked),
    )


def decode_divergences(messages: Sequence[pb.Divergence]) -> tuple[Divergence, ...]:
    if not messages:
        return ()
    at_most("divergences", messages, MAX_RECORDS)
    return tuple(
        Divergence(member("divergences.kind", DivergenceKind, m.kind), m.x, m.y, m.detail) for m in messages
    )
