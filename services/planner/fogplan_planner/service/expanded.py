"""Answers requests in the expanded form: the public protobuf fields, which any client may send."""

from collections.abc import Iterator, Sequence

from fogplan_core.belief.packing import belief_of
from fogplan_core.deadline import Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Response, input_of
from fogplan_core.wire.packed import PackedSlot
from fogplan_core.wire.planning import decode_request, write_response
from fogplan_planner.planner import Planner
from fogplan_planner.service.stepping import step
from fogplan_proto.v1 import planner_pb2 as pb


def answer_expanded(
    planner: Planner, messages: Sequence[pb.PlanRequest | InvalidInput], deadline: Deadline
) -> Iterator[pb.PlanResult | InvalidInput]:
    """Yield each request's result, or its error, in order. A bad request does not fail the others."""
    slots, inputs, images, missions = list[PackedSlot](), bytearray(), bytearray(), {}
    places: list[int | InvalidInput] = []
    for message in messages:
        deadline.check()
        try:
            if isinstance(message, InvalidInput):
                raise message
            request = decode_request(message)
            given, data = input_of(request, len(images))
        except InvalidInput as error:
            places.append(error)
            continue
        places.append(len(slots))
        missions[len(slots)] = request.observation.mission
        slots.append(PackedSlot.of(request.belief, message.options.SerializeToString()))
        inputs += given
        images += data
    if slots:
        decisions, states, _, errors = step(planner, slots, bytes(inputs), bytes(images), missions, deadline)
    for message, place in zip(messages, places, strict=True):
        if isinstance(place, InvalidInput) or isinstance(message, InvalidInput) or place in errors:
            yield place if isinstance(place, InvalidInput) else errors[place]
            continue
        belief, result = belief_of(states[place], decisions.compiled_contexts[place].context), pb.PlanResult()
        write_response(result.response, Response(decisions.one(place), belief), message)
        yield result
