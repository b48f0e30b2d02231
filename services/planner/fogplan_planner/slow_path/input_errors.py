"""Handles an observation that the compiled reader refused, or that has a tile which is new to it."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.engine.phases import PENDING
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import Input
from fogplan_core.limits import MAX_ENTITIES, MAX_STEP, MAX_VIEW_SIDE
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.decoding import code_slot, tile_for
from fogplan_core.world.tables import ANY
from fogplan_core.world.tiles import STOCK, TILE_COUNT, Tile
from fogplan_planner.slot import PlannerBatch, StepState
from fogplan_planner.slow_path.call import StepCall
from fogplan_planner.tracking import reading
from fogplan_planner.tracking.map_corrections import MAP_LIMIT

_IMAGE, _DIRECTION = "observation.image", "observation.direction"
_DESCRIBE = "; if it is laid out otherwise, describe that in a World's encoding"


def refuse_input(call: StepCall, batch: PlannerBatch, index: int) -> int:
    """Raises InvalidInput, with the reader's fault in words."""
    compiled_world = batch.compiled_contexts[index].compiled_world
    raise _error_for(batch.slots[index].step_state, compiled_world, *_input_of(call, index))


def extend_palette(call: StepCall, batch: PlannerBatch, index: int) -> int:
    """Add the image's new tiles to the palette, so that it can be read again."""
    old = batch.compiled_contexts[index]
    palette = old.context.palette + _new_tiles(old.compiled_world, _input_of(call, index)[1])
    batch.set_context(index, CompiledContext(old.context._replace(palette=palette), old.options))
    return PENDING


def _input_of(call: StepCall, index: int) -> tuple[Input, NDArray[np.uint8]]:
    given = Input.from_buffer_copy(call.inputs, index * Input.size())
    return given, np.ndarray((given.width, given.height, given.channels), np.uint8, call.images, given.offset)


def _error_for(
    step_state: StepState, compiled_world: CompiledWorld, given: Input, image: NDArray[np.uint8]
) -> InvalidInput:
    size, own = f"{given.width} x {given.height}", [given.width // 2, given.height - 1]
    place = list(divmod(step_state.fault_pixel, max(given.height, 1)))
    hand = compiled_world.legend.name(step_state.fault_tile)
    field, problem = {
        reading.BAD_SIZE: (_IMAGE, f"{size}, but a side must be from 3 to {MAX_VIEW_SIDE}"),
        reading.FEW_CHANNELS: (
            _IMAGE,
            f"shape {list(image.shape)}, but expected channels for "
            f"{', '.join(compiled_world.world.parts.encoding.channels)}{_DESCRIBE}",
        ),
        reading.NOT_A_SQUARE: (_IMAGE, f"{size} and no agent in it: a partial view is an odd square"),
        reading.TWO_AGENTS: (_IMAGE, f"a second agent at {place}"),
        reading.BAD_HAND: (
            _IMAGE,
            f"{own} shows what the agent holds, not {hand}{_DESCRIBE}",
        ),
        reading.BAD_HEADING: (_IMAGE, f"the agent's direction at {place} is not from 0 to 3"),
        reading.BAD_DIRECTION: (_DIRECTION, f"{given.direction} is not from 0 to 3"),
        reading.OTHER_DIRECTION: (
            _DIRECTION,
            f"{given.direction}, but the agent's tile says {step_state.fault_direction}",
        ),
        reading.BAD_ACTION: (
            "executed_action",
            f"{given.executed} is not from 0 to {len(compiled_world.actions) - 1}",
        ),
        reading.TOO_MANY_STEPS: ("belief.step", f"an episode may not pass {MAX_STEP} steps"),
        reading.MAP_TOO_LARGE: (_IMAGE, MAP_LIMIT),
        reading.TOO_MANY_ENTITIES: (_IMAGE, f"it shows more than {MAX_ENTITIES} tiles that move"),
    }[step_state.fault]
    return InvalidInput(field, problem)


def _new_tiles(compiled_world: CompiledWorld, image: NDArray[np.uint8]) -> tuple[Tile, ...]:
    """The image's tiles that the palette lacks. Raises InvalidInput for one that cannot be, or too many."""
    decoder, codes = compiled_world.tables.decoder, np.zeros(image.shape[:2], np.int64)
    for shift, channel in enumerate((decoder.type_channel, decoder.colour_channel, decoder.state_channel)):
        if channel != ANY:
            codes |= image[..., channel].astype(np.int64) << 8 * shift
    codes &= np.array(decoder.masks)[codes & 0xFF]
    found: dict[Tile, None] = {}
    for code in np.unique(codes).tolist():
        if not decoder.codes[code_slot(decoder, code)]:
            try:
                found[tile_for(compiled_world.world, code)] = None
            except ValueError as error:
                raise InvalidInput(
                    _IMAGE, f"{error} at {np.argwhere(codes == code)[0].tolist()} is not from 0 to 2"
                ) from None
        if STOCK + len(compiled_world.legend.palette) + len(found) > TILE_COUNT:
            raise InvalidInput(
                _IMAGE,
                f"the episode has shown more than {TILE_COUNT - STOCK} kinds of tile "
                f"that MiniGrid lacks{_DESCRIBE}",
            )
    if not found or found.keys() & set(compiled_world.legend.tiles.values()):
        raise InvalidInput(_IMAGE, "it has a number whose name in the world belongs to another")
    return tuple(found)
