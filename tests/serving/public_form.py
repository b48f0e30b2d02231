"""An agent that sends the expanded form, as a client in another language does."""

from types import MappingProxyType

import numpy as np

from fogplan.remote import Remote
from fogplan_core.inputs import INPUT, SKIP
from fogplan_core.observation import Observation
from fogplan_core.planning import Request
from fogplan_core.wire.belief import decode_belief
from fogplan_core.wire.options import decode_options
from fogplan_core.wire.packed import PackedSlot
from fogplan_core.wire.planning import decode_decision
from fogplan_proto.v1 import planner_pb2 as pb
from serving.support import plan_request


class _Decisions(list):
    extras = MappingProxyType({})  # such a client has no check of the layout, which reads these


def step_expanded(remote: Remote, slots, inputs, images, changes):
    """A replacement for `Remote._step`."""
    decisions = _Decisions([None] * len(slots))
    for index, row in enumerate(INPUT.iter_unpack(inputs)):
        offset, *shape, direction, executed, ended, outcome, _, _ = row
        if ended == SKIP:
            continue
        belief, options = remote.belief(index), decode_options(slots[index][2])
        text = changes[index][0] if index in changes else belief.mission
        seen = Observation(
            np.ndarray(shape, np.uint8, images, offset), None if direction < 0 else direction, text
        )
        request = plan_request(
            Request(seen, belief, None if executed < 0 else executed, options, ended, outcome)
        )
        request.with_intent = True
        response = pb.PlanResponse.FromString(remote._caller.plan(request.SerializeToString()))
        decisions[index] = decode_decision(response)
        slots[index] = PackedSlot.of(decode_belief(response.belief, options.world), slots[index][2])
    return decisions
