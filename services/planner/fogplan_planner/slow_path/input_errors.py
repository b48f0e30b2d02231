"""Handles an observation that the compiled reader refused, or that has a tile which is new to it."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief import sensing
from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.engine.phases import PENDING
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import Input
from fogplan_core.limits import MAX_ENTITIES, MAX_STEP, MAX_VIEW_SIDE
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.palette import DESCRIBE, new_tiles
from fogplan_planner.slot import PlannerBatch, Slot
from fogplan_planner.slow_path.call import StepCall
from fogplan_planner.tracking import reading
from fogplan_planner.tracking.map_corrections import MAP_LIMIT

_IMAGE, _DIRECTION = "observation.image", "observation.direction"


def refuse_input(call: StepCall, batch: PlannerBatch, index: int) -> int:
    """Raises InvalidInput, with the reader's fault in words."""
    compiled_world = batch.compiled_contexts[index].compiled_world
    raise _error_for(batch.slots[index], compiled_world, *_input_of(call, index))


def extend_palette(call: StepCall, batch: PlannerBatch, index: int) -> int:
    """Add the image's new tiles to the palette, so that it can be read again."""
    old = batch.compiled_contexts[index]
    palette = old.context.palette + new_tiles(old.compiled_world, _input_of(call, index)[1])
    batch.set_context(index, CompiledContext(old.context._replace(palette=palette), old.options))
    return PENDING


def _input_of(call: StepCall, index: int) -> tuple[Input, NDArray[np.uint8]]:
    given = Input.from_buffer_copy(call.inputs, index * Input.size())
    return given, np.ndarray((given.width, given.height, given.channels), np.uint8, call.images, given.offset)


def _error_for(
    slot: Slot, compiled_world: CompiledWorld, given: Input, image: NDArray[np.uint8]
) -> InvalidInput:
    size, found, encoding = (
        f"{given.width} x {given.height}",
        slot.step_state.reading,
        compiled_world.world.parts.encoding,
    )
    own = [found.y, found.x] if compiled_world.tables.decoder.transposed else [found.x, found.y]
    place = list(divmod(found.marked, max(given.height, 1)))
    hand = compiled_world.legend.name(slot.seen.hand)
    field, problem = {
        sensing.BAD_SIZE: (_IMAGE, f"{size}, but a side must be from 3 to {MAX_VIEW_SIDE}"),
        sensing.FEW_CHANNELS: (
            _IMAGE,
            f"shape {list(image.shape)}, but expected channels for {', '.join(encoding.channels)}{DESCRIBE}",
        ),
        sensing.NOT_A_SQUARE: (
            _IMAGE,
            f"{size} and no agent in it: a partial view is an odd square{DESCRIBE}",
        ),
        sensing.NO_AGENT: (
            _IMAGE,
            f"no cell of the {size} marks the agent; only a window can do without, if it has a centre or "
            "the world has `encoding.agent`",
        ),
        sensing.TWO_AGENTS: (_IMAGE, f"a second agent at {place}"),
        sensing.AGENT_OUTSIDE: (_IMAGE, f"{size}, so it has no cell {own} for `encoding.agent`"),
        sensing.BAD_HAND: (_IMAGE, f"{own} shows what the agent holds, not {hand}{DESCRIBE}"),
        sensing.NO_HEADING: (
            _DIRECTION,
            "there is none, and the view does not turn with the agent; only compass moves can do without",
        ),
        sensing.BAD_HEADING: (_IMAGE, f"the agent's direction at {place} is not from 0 to 3"),
        sensing.BAD_DIRECTION: (_DIRECTION, f"{given.direction} is not from 0 to 3"),
        sensing.OTHER_DIRECTION: (
            _DIRECTION,
            f"{given.direction}, but the agent's tile says {found.marked_direction}",
        ),
        reading.BAD_ACTION: (
            "executed_action",
            f"{given.executed} is not from 0 to {len(compiled_world.actions) - 1}",
        ),
        reading.TOO_MANY_STEPS: ("belief.step", f"an episode may not pass {MAX_STEP} steps"),
        reading.MAP_TOO_LARGE: (_IMAGE, MAP_LIMIT),
        reading.TOO_MANY_ENTITIES: (_IMAGE, f"it shows more than {MAX_ENTITIES} tiles that move"),
    }[slot.step_state.fault]
    return InvalidInput(field, problem)
