"""The backend that plans over gRPC. Beliefs and decisions stay packed bytes until they are read."""

from collections.abc import Sequence
from typing import Any

from fogplan.calls import RetryingCaller
from fogplan_core.belief import Belief
from fogplan_core.belief.packing import belief_of
from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.errors import FogplanError, InvalidInput
from fogplan_core.frontier import FrontierRanker
from fogplan_core.inputs import CHANNELS, COUNTER_BYTES, COUNTERS, ENDED, HEIGHT, INPUT, OFFSET, SKIP, WIDTH
from fogplan_core.options import Options
from fogplan_core.wire.options import encode_options
from fogplan_core.wire.packed import PackedSlot, compiled_context_in, runs, write_slots
from fogplan_core.wire.planning import check_sizes
from fogplan_core.wire.validation import parse
from fogplan_core.world.model import USUAL_WORLD
from fogplan_planner.decisions import RESULT_BYTES, Decisions
from fogplan_planner.slot_extras import PLANNER_LAYOUT, decode_extras
from fogplan_proto.v1 import planner_pb2 as pb
from fogplan_proto.v1.packed_pb2 import PackedAnswer
from fogplan_serving.tls import Tls

Slot = tuple[bytes, bytes, bytes]  # the packed state, the context and the options
Changes = dict[int, tuple[str, Options]]


class _CompiledContexts:
    """Each is built when a decision is first read."""

    def __init__(self, slots: list[Slot]) -> None:
        self._slots = slots

    def __getitem__(self, index: int) -> CompiledContext:
        return compiled_context_in(*self._slots[index][1:])


class Remote:
    """A `Backend` that keeps each slot's packed belief, and sends it with every step."""

    def __init__(
        self, size: int, addresses: str, tls: Tls | None, timeout: float, retry_for: float, stream: bool
    ) -> None:
        self._caller = RetryingCaller(addresses, tls, timeout, retry_for, stream)
        self._slots: list[Slot] = [PackedSlot()] * size
        self._worlds = [USUAL_WORLD] * size

    def step(self, inputs: bytes, images: bytes, changes: Changes) -> Decisions:
        # Copies, so that a call that raises changes nothing, and earlier decisions keep theirs.
        slots = self._slots.copy()
        for index, (text, options) in changes.items():
            _check_mission(text)
            slots[index] = (*slots[index][:2], encode_options(options))
        decisions = self._step(slots, inputs, images, changes)
        worlds = self._worlds.copy() if changes else self._worlds
        for index, (_, options) in changes.items():
            worlds[index] = options.world
        self._slots, self._worlds = slots.copy(), worlds
        return decisions

    def mark(self) -> Any:
        return self._slots, self._worlds

    def undo(self, mark: Any) -> None:
        self._slots, self._worlds = mark

    def _step(self, slots: list[Slot], inputs: bytes, images: bytes, changes: Changes) -> Decisions:
        """Send the active slots, in as many calls as the size limits need, and update `slots` in place."""
        compiled_contexts: Any = _CompiledContexts(slots)
        decisions, rows = Decisions(len(slots), compiled_contexts), list(INPUT.iter_unpack(inputs))
        left = [index for index, row in enumerate(rows) if row[ENDED] != SKIP]
        sizes = [row[WIDTH] * row[HEIGHT] * row[CHANNELS] + COUNTER_BYTES * row[COUNTERS] for row in rows]
        while left:
            more = (sizes[at] + (4 * len(changes[at][0]) if at in changes else 0) for at in left)
            part = left if len(left) == 1 else left[next(runs([slots[index] for index in left], more))]
            # An observation that is too large to send is alone in its part, so only the first is checked.
            check_sizes(rows[part[0]][WIDTH], rows[part[0]][HEIGHT], "")
            request = pb.PlanRequest() if len(slots) == 1 else pb.PlanBatchRequest()
            out = request.packed
            write_slots(out, PLANNER_LAYOUT, [slots[index] for index in part])
            out.rows, out.cells = (
                (inputs, images) if len(part) == len(rows) else _only(part, rows, sizes, images)
            )
            for at, index in enumerate(part if changes else ()):
                if index in changes:
                    out.changed.append(at)
                    out.missions.append(changes[index][0])
            left = left[self._apply_answer(self._send(request), part, slots, decisions) :]
        return decisions

    def _send(self, request: pb.PlanRequest | pb.PlanBatchRequest) -> PackedAnswer:
        data = request.SerializeToString()
        if isinstance(request, pb.PlanRequest):
            answer = parse(pb.PlanResponse, self._caller.plan(data), "response").packed
        else:
            answer = parse(pb.PlanBatchResponse, self._caller.plan_batch(data), "response").packed
        if answer.layout != PLANNER_LAYOUT:
            raise FogplanError(
                f"{self._caller.peer} runs another version of fogplan; install the same one on both sides"
            )
        return answer

    def _apply_answer(
        self, answer: PackedAnswer, part: list[int], slots: list[Slot], decisions: Decisions
    ) -> int:
        """Copy an answer into `slots` and `decisions`. Returns how many slots of `part` it covers."""
        states, results = answer.states[:], answer.rows
        if not 0 < len(states) <= len(part) or len(results) != len(states) * RESULT_BYTES:
            raise FogplanError(f"{self._caller.peer} gave {len(states)} results for {len(part)} requests")
        for at, (index, state) in enumerate(zip(part, states, strict=False)):
            slots[index] = state, slots[index][1], slots[index][2]
            row = results[at * RESULT_BYTES : (at + 1) * RESULT_BYTES]
            decisions.results[index * RESULT_BYTES : (index + 1) * RESULT_BYTES] = row
        for annex in answer.annexes:
            index = part[annex.slot]
            if annex.field:
                raise self._slot_error(index, annex.field, annex.problem)
            if annex.HasField("context"):
                slots[index] = slots[index][0], annex.context, slots[index][2]
            decisions.extras[index] = decode_extras(annex)
        if answer.ranker != FrontierRanker.version:
            decisions.ranker = answer.ranker
        return len(states)

    def _slot_error(self, index: int, field: str, problem: str) -> InvalidInput:
        return InvalidInput(field, problem + f" (in slot {index})" * (len(self._slots) > 1))

    def belief(self, slot: int) -> Belief | None:
        belief = _unpack_belief(self._slots[slot])
        return belief and belief._replace(world=self._worlds[slot])

    def assign(self, beliefs: Sequence[Belief | None], options: Sequence[Options]) -> None:
        slots: list[Slot] = list(map(PackedSlot.of, beliefs, map(encode_options, options)))
        self._slots, self._worlds = slots, [each.world for each in options]

    def clear(self, slot: int) -> None:
        self._slots[slot] = PackedSlot()

    def close(self) -> None:
        self._caller.close()


def _unpack_belief(slot: Slot) -> Belief | None:
    state, context, options = slot
    return belief_of(state, compiled_context_in(context, options).context) if state else None


def _check_mission(text: str) -> None:
    check_sizes(0, 0, text)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidInput("observation.mission", "it is not valid Unicode") from None


def _only(
    part: list[int], rows: list[tuple[int, ...]], sizes: list[int], images: bytes
) -> tuple[bytes, bytes]:
    """The inputs and the images of the slots in `part`."""
    inputs, cells = bytearray(), bytearray()
    for index in part:
        offset = rows[index][OFFSET]
        inputs += INPUT.pack(len(cells), *rows[index][OFFSET + 1 :])
        cells += images[offset : offset + sizes[index]]
    return bytes(inputs), bytes(cells)
