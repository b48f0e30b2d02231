"""Answers requests in the packed form: the kernels' own records, which fogplan's Python client sends."""

from fogplan_core.deadline import Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.frontier import FrontierRanker
from fogplan_core.inputs import INPUT
from fogplan_core.wire.arrays import ALL_VALID, check_inputs
from fogplan_core.wire.packed import encoded, read_slots
from fogplan_planner.decisions import RESULT_BYTES
from fogplan_planner.planner import Planner
from fogplan_planner.service.stepping import StepOutput, step
from fogplan_planner.slot_extras import PLANNER_LAYOUT, write_extras
from fogplan_proto.v1.packed_pb2 import Annex, PackedAnswer, PackedSlots
from fogplan_serving.batches import FRAME_BYTES

# Slots planned together. Each slice calls the monitor and the ranker.
SLICE = 256
_ANSWER_BYTES = 256  # an answer's size without its slots


def answer_packed(
    planner: Planner, message: PackedSlots, out: PackedAnswer, room: int, deadline: Deadline
) -> None:
    """Plan the slots and write their answers to `out`, in order, for as long as they fit in `room` bytes.

    If the request's layout is not this server's, the answer holds only the server's layout.
    """
    out.layout = PLANNER_LAYOUT
    if message.layout != PLANNER_LAYOUT:
        return
    slots, inputs, images = read_slots(message), message.rows, message.cells
    if len(inputs) != len(slots) * INPUT.size or check_inputs(inputs, images) != ALL_VALID:
        raise InvalidInput("packed.rows", "each slot needs an input, with an image that lies in the cells")
    if not len(message.changed) == len(message.missions) <= len(slots):
        raise InvalidInput("packed.missions", "each slot that has changed needs one")
    missions, rows = dict(zip(message.changed, message.missions, strict=True)), []
    room -= _ANSWER_BYTES
    for first in range(0, len(slots), SLICE):
        part, own = slots[first : first + SLICE], inputs[first * INPUT.size : (first + SLICE) * INPUT.size]
        texts = {index - first: text for index, text in missions.items()} if first else missions
        output = step(planner, part, own, images, texts, deadline)
        annexes, fitting = _annexes(output, first), 0
        for state in output.states:
            annex_bytes = annexes[fitting].ByteSize() if fitting in annexes else 0
            if (room := room - len(state) - annex_bytes - RESULT_BYTES - 2 * FRAME_BYTES) < 0:
                break
            fitting += 1
        out.states.extend(output.states[:fitting])
        if annexes:
            out.annexes.extend(annex for index, annex in annexes.items() if index < fitting)
        rows.append(output.decisions.results[: fitting * RESULT_BYTES])
        # A slice that ranked nothing reports the frontier score's version, which must not hide a model's.
        if not first or output.decisions.ranker != FrontierRanker.version:
            out.ranker = output.decisions.ranker
        if room < 0:
            break
    out.rows = b"".join(rows)


def _annexes(output: StepOutput, first: int) -> dict[int, Annex]:
    decisions, _, new_contexts, errors = output
    annexes = {index: Annex(slot=first + index) for index in (*decisions.extras, *new_contexts, *errors)}
    for index, extras in decisions.extras.items():
        write_extras(annexes[index], extras)
    for index, compiled_context in new_contexts.items():
        annexes[index].context = encoded(compiled_context)[0]
    for index, error in errors.items():
        annexes[index].field, annexes[index].problem = error.field, error.problem
    return annexes
