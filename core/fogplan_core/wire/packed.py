"""The packed form: beliefs as the bytes that kernels copy, with contexts and options as cached bytes."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from fogplan_core.belief import Belief
from fogplan_core.belief.packing import packed
from fogplan_core.belief.records import STATE_LAYOUT, State
from fogplan_core.belief.value import context_of
from fogplan_core.belief.view import ViewHeader
from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.engine.slot import MoveRecord
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import Input
from fogplan_core.limits import MAX_BATCH, MAX_MESSAGE_BYTES
from fogplan_core.options import Options
from fogplan_core.wire.context import decode_context, encode_context
from fogplan_core.wire.options import decode_options, encode_options
from fogplan_core.wire.sized_cache import SizedCache
from fogplan_core.wire.validation import at_most, field_path, parse_item
from fogplan_proto.v1 import belief_pb2
from fogplan_proto.v1.packed_pb2 import PackedSlots

# Raise it when the packed bytes change their meaning, and no record's fields do.
_REVISION = 1
# Tags, lengths and small records take less than this for each slot.
_SLOT_BYTES = 128


def layout_of(*records: Any) -> int:
    """A digest of the fields of these records and the shared ones. Both ends of a call must agree on it."""

    def fields(kind: Any) -> list[object]:
        if not hasattr(kind, "layouts"):
            return [kind._type_]
        return [(name, fields(layout.item), layout.length) for name, layout in kind.layouts.items()]

    lists = [(each.name, each.row.format) for each in STATE_LAYOUT.lists]
    shared = State, Input, ViewHeader, MoveRecord
    return zlib.crc32(repr((_REVISION, lists, *map(fields, (*shared, *records)))).encode()) | 1


LAYOUT = layout_of()


class PackedSlot(NamedTuple):
    """One slot's packed belief, serialised context and serialised options."""

    state: bytes = b""  # empty before an episode's first step
    context: bytes = b""
    options: bytes = b""

    @classmethod
    def of(cls, belief: Belief | None, options: bytes) -> "PackedSlot":
        if belief is None:
            return cls(options=options)
        return cls(packed(belief), encode_context(context_of(belief)), options)


def _decode_compiled_context(context: bytes, options: bytes) -> CompiledContext:
    chosen, message = decode_options(options), parse_item(belief_pb2.Belief, context, "belief")
    # The packed state holds the blind run.
    message.ledger.ClearField("blind_run")
    with field_path("belief"):
        return CompiledContext(decode_context(message, chosen.world), chosen)


# A world of a few bytes may ground to thousands of rules, so those count towards the cache's size.
compiled_context_in = SizedCache(
    _decode_compiled_context, lambda compiled_context: 8 * len(compiled_context.compiled_world.ground)
)


def encoded(compiled_context: CompiledContext) -> tuple[bytes, bytes]:
    """The serialised context, and the serialised part of the options that a monitor or a ranker reads."""
    if compiled_context.encoded is None:
        own = compiled_context.options
        read = Options(world=own.world, done_actions=own.done_actions, experiment=own.experiment)
        compiled_context.encoded = encode_context(compiled_context.context), encode_options(read)
    return compiled_context.encoded


def write_slots(out: PackedSlots, layout: int, slots: Sequence[tuple[bytes, bytes, bytes]]) -> None:
    states, contexts, options = zip(*slots, strict=True)
    distinct = {each: index for index, each in enumerate(dict.fromkeys(options))}
    out.layout = layout
    out.states.extend(states)
    out.contexts.extend(contexts)
    out.options.extend(distinct)
    out.choices.extend([distinct[each] for each in options])


def read_slots(message: PackedSlots) -> list[tuple[bytes, bytes, bytes]]:
    """The fields of a `PackedSlot` for each slot. Their contents have not been validated."""
    states, contexts, choices, options = message.states, message.contexts, message.choices, message.options
    at_most("packed.states", states, MAX_BATCH)
    if len(options) <= len(states) == len(contexts) == len(choices):
        distinct = options[:]
        try:
            return list(zip(states[:], contexts[:], [distinct[index] for index in choices[:]], strict=True))
        except IndexError:
            pass
    raise InvalidInput("packed", "each slot needs a state, a context and one of the options")


def runs(slots: Sequence[tuple[bytes, bytes, bytes]], more: Iterable[int]) -> Iterator[slice]:
    """Split the slots into slices that each fit one message. `more` has each slot's additional bytes."""
    first, size, sent = 0, 0, set[bytes]()
    for index, ((state, context, options), extra) in enumerate(zip(slots, more, strict=False)):
        own = len(state) + len(context) + extra + _SLOT_BYTES
        size += own if options in sent else own + len(options)
        if index > first and (size > MAX_MESSAGE_BYTES or index - first == MAX_BATCH):
            yield slice(first, index)
            first, size, sent = index, own + len(options), set()
        sent.add(options)
    if slots:
        yield slice(first, len(slots))
