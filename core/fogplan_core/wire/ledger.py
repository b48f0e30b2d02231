"""Converts the monitor's ledger and divergences to and from their messages."""

from collections.abc import Iterable, Sequence

from fogplan_core.belief.ledger import Divergence, DivergenceKind, Ledger
from fogplan_core.limits import MAX_RECORDS
from fogplan_core.wire.codec import Scope, codec_of
from fogplan_core.wire.learned import decode_learned, encode_learned
from fogplan_core.wire.rule_kinds import decode_rules, encode_rules
from fogplan_core.wire.validation import at_most, field_path, member
from fogplan_core.world.model import World
from fogplan_proto.v1 import belief_pb2 as pb

NO_EVIDENCE = Ledger()
_LEDGER = codec_of(Ledger, pb.Ledger)


def write_ledger(out: pb.Ledger, ledger: Ledger) -> None:
    """Fill in an empty message, which is then present in its parent even if the ledger is empty."""
    _LEDGER.write(out, ledger)
    if ledger.rules or ledger.model != NO_EVIDENCE.model:
        out.learned = encode_learned(ledger)
        out.rules.extend(encode_rules(ledger))


def decode_ledger(message: pb.Ledger, world: World, scope: Scope) -> Ledger:
    with field_path("ledger"):
        learned = decode_learned(message.learned, world) if message.learned else decode_rules(message.rules)
        return _LEDGER.read(message, scope, {"rules": learned.rules, "model": learned.model})


def encode_divergences(divergences: Iterable[Divergence]) -> list[pb.Divergence]:
    return [pb.Divergence(**divergence._asdict()) for divergence in divergences]


def decode_divergences(messages: Sequence[pb.Divergence]) -> tuple[Divergence, ...]:
    if not messages:
        return ()
    at_most("divergences", messages, MAX_RECORDS)
    return tuple(
        Divergence(kind=member("divergences.kind", DivergenceKind, m.kind), x=m.x, y=m.y, detail=m.detail)
        for m in messages
    )
