"""Validates an observation, and decodes it into the slot's view."""

from fogplan_core.belief.records import NOT_BEGUN
from fogplan_core.belief.sensing import (
    OTHER_DIRECTION,
    READ,
    UNKNOWN_TILE,
    check_input,
    decode_cells,
    make_view,
)
from fogplan_core.engine.phases import PENDING, SCREEN
from fogplan_core.inputs import GOES_ON, LAST, MAYBE_ENDED, Input
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_STEP
from fogplan_core.record import Bytes
from fogplan_core.world.actions import COMPASS, DONE, FORWARD, NO_ACTION, OWN
from fogplan_planner.phases import BAD_INPUT, NEEDS_CAPACITY, NEW_TILE
from fogplan_planner.slot import Slot

# The faults of an input, after those of its image. `slow_path/input_errors.py` has the messages.
BAD_ACTION, TOO_MANY_STEPS, MAP_TOO_LARGE, TOO_MANY_ENTITIES = range(OTHER_DIRECTION + 1, OTHER_DIRECTION + 5)


@kernel
def refuse(slot: Slot, fault: int) -> int:
    """Record what is wrong with the input. Returns the phase in which Python reports it."""
    slot.step_state.fault = fault
    return BAD_INPUT


@kernel
def read(slot: Slot, given: Input, images: Bytes, image_tiles: Bytes) -> int:
    """Fill in the slot's view. Returns SCREEN, or the slow phase that must come first.

    `image_tiles` is scratch memory, for the tiles in the image's own order.
    """
    world, reading, width, height = slot.setting.world, slot.step_state.reading, given.width, given.height
    fault = check_input(world.decoder, given)
    if fault != READ:
        return refuse(slot, fault)
    if not NO_ACTION <= given.executed < world.action_count:
        return refuse(slot, BAD_ACTION)
    if slot.now.state.step >= MAX_STEP:
        return refuse(slot, TOO_MANY_STEPS)
    if (width + 4) * (height + 4) > len(slot.tiles):
        slot.step_state.needed_cells, slot.step_state.resume_phase = (width + 4) * (height + 4), PENDING
        return NEEDS_CAPACITY
    fault = decode_cells(world.decoder, given, images, image_tiles, reading)
    if fault == READ:
        heading = _compass_heading(slot, given)
        fault = make_view(world, world.decoder, given, image_tiles, reading, heading, slot.seen, slot.tiles)
    return SCREEN if fault == READ else NEW_TILE if fault == UNKNOWN_TILE else refuse(slot, fault)


@kernel
def _advised(slot: Slot) -> int:
    """The primitive that the last step advised, or NO_ACTION."""
    state = slot.now.state
    has_plan = state.plan_header.length > 0 and state.step != NOT_BEGUN
    return slot.now.plan[state.plan_header.length - 1] if has_plan else NO_ACTION


@kernel
def _sent(slot: Slot, given: Input) -> int:
    """The primitive that the environment was sent, or NO_ACTION."""
    return _advised(slot) if given.executed == NO_ACTION else slot.setting.world.primitives[given.executed]


@kernel
def _compass_heading(slot: Slot, given: Input) -> int:
    """The heading of the last compass move; east before the first."""
    if slot.now.state.step == NOT_BEGUN:
        return 0
    sent = _sent(slot, given)
    return sent - COMPASS if COMPASS <= sent < OWN else slot.now.state.heading


@kernel
def record_action(slot: Slot, given: Input) -> None:
    """Record the action that led to the view, and its outcome.

    A compass move is recorded as a turn, which is assumed to have worked, and then a step forward. An
    action of the world's own is recorded as DONE.
    """
    world, seen, state, step_state = slot.setting.world, slot.seen, slot.now.state, slot.step_state
    advised, seen.sent = _advised(slot), _sent(slot, given)
    seen.number = (
        given.executed if given.executed != NO_ACTION or advised == NO_ACTION else world.numbers[advised]
    )
    seen.outcome = MAYBE_ENDED if given.ended and given.outcome == GOES_ON else given.outcome
    step_state.ended, step_state.overridden = given.ended != 0 or given.outcome in LAST, seen.sent != advised
    seen.unadvised = given.executed != NO_ACTION and (
        advised == NO_ACTION or given.executed != world.numbers[advised]
    )
    if seen.sent >= OWN:
        step_state.own_action, seen.sent = seen.sent, DONE
    elif seen.sent >= COMPASS and seen.unadvised and slot.setting.experiment:
        seen.sent = NO_ACTION  # the monitor will infer it
    elif seen.sent >= COMPASS:
        state.heading, seen.sent = seen.sent - COMPASS, FORWARD
