"""The compiled checks and the proto's checks both hold each number of a belief to its declared bounds."""

from typing import NamedTuple

import pytest

from fogplan_core.belief import Belief, Provenance, WatchdogState
from fogplan_core.belief.ledger import BlindRun, Ledger
from fogplan_core.belief.parts import Creature, EntityPosition, PendingTimer, TriedEvent
from fogplan_core.belief.schema import schema_of
from fogplan_core.engine.batch import Batch
from fogplan_core.errors import InvalidInput
from fogplan_core.options import Options
from fogplan_core.wire.belief import decode_belief, write_belief
from fogplan_core.world.model import World
from fogplan_proto.v1 import belief_pb2

ROWS = (Provenance(0, 0, 1, 1),)
# Every list has a row, and every optional part is present.
VALID = Belief(
    chart=Belief().chart._replace(moved=ROWS, tried_keys=ROWS),
    step=5,
    watchdog=WatchdogState(pose_history=(7,), suspect=(1, 1, 3)),
    ledger=Ledger(blind_run=BlindRun(0, 0, 1, 2, 3)),
    tests=(TriedEvent(1, 8, 8, 1, 2),),
    world=World(counters={"coins": {}}),
    counter_values=(3,),
    entities=(EntityPosition(0, 0, 48, 1, 2, 500, True),),
    creatures=(Creature(0, 0, 48, 8, 2, 3, 1, 4),),
    timers=(PendingTimer(2, 0, 0, 0, 0, 8, 16),),
)


def out_of_bounds(field, value, path):
    """Yields a path and a copy of `value`, for each way to put one of its numbers just out of bounds."""
    if (bounds := field.bounds) and field.kind is not bool:
        high = bounds.high if bounds.past_step is None else VALID.step + bounds.past_step
        unknown_tile = [200] if bounds.is_tile else []
        for number in (bounds.low - 2, high + 1, *bounds.excluded[:1], *unknown_tile):
            # Kernels hold a tile and the clauses' bits in a byte, so they cannot be sent any more.
            if 0 <= number <= 255 or not (field.is_byte or field.name in ("hand", "progress")):
                yield f"{path}={number}", number
    elif field.item:
        yield from ((name, (row,)) for name, row in out_of_bounds(field.item, value[0], path))
    for index, part in enumerate(field.parts):
        for name, bad in out_of_bounds(part, value[index], f"{path}.{part.name}"):
            yield name, tuple.__new__(field.kind, (*value[:index], bad, *value[index + 1 :]))


BAD = dict(out_of_bounds(schema_of(Belief), VALID, "belief")) | {
    name: VALID._replace(ledger=Ledger(blind_run=run))
    for name, run in out_of_bounds(schema_of(BlindRun), VALID.ledger.blind_run, "blind_run")
}


def through_a_batch(belief):
    batch = Batch(1)
    batch.put(0, belief, Options())
    return batch.belief(0)


def through_the_proto(belief):
    message = belief_pb2.Belief()
    write_belief(message, belief)
    return decode_belief(message)


@pytest.mark.parametrize("convert", [through_a_batch, through_the_proto])
def test_every_number_is_held_to_its_bounds(convert):
    kept = convert(VALID)
    assert kept[1:] == VALID[1:] and kept.chart[2:] == VALID.chart[2:]
    assert len(BAD) > 100
    accepted = []
    for name, belief in BAD.items():
        try:
            convert(belief)
        except InvalidInput:
            continue
        except ValueError as error:
            # Protobuf cannot even write a negative number to an unsigned field.
            assert convert is through_the_proto and "=-" in name, error
            continue
        accepted.append(name)
    assert accepted == []


def test_a_number_without_bounds_is_refused():
    class Careless(NamedTuple):
        fuel: int

    with pytest.raises(TypeError, match="fuel needs Bounds"):
        schema_of(Careless)
