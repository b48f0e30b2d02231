"""The mapping between an image's numbers and tiles. A "code" is `type | colour << 8 | state << 16`."""

import numpy as np
from numpy.typing import NDArray

from fogplan_core.errors import InvalidInput
from fogplan_core.kernel import entry, kernel
from fogplan_core.record import Bytes, Ints
from fogplan_core.world.encoding import (
    COLOUR_BITS,
    STATE_BITS,
    TYPE_BITS,
    fill_layout,
    numbered,
    state_number,
)
from fogplan_core.world.legend import Legend
from fogplan_core.world.model import World
from fogplan_core.world.names import named_type
from fogplan_core.world.tables import AGENT_TILE, ANY, CODE_SLOTS, Decoder
from fogplan_core.world.tiles import DOOR_STATES, KIND_NAMES, Tile

_STATES = tuple(DOOR_STATES.values())


@kernel
def code_slot(decoder: Decoder, code: int) -> int:
    """The index in the decoder's hash table at which a masked code is, or would be put."""
    slot = code * 0x9E3779B1 >> 20 & CODE_SLOTS - 1
    while decoder.codes[slot] and decoder.codes[slot] != code + 1:
        slot = (slot + 1) & CODE_SLOTS - 1
    return slot


@kernel
def cell_code(decoder: Decoder, images: Bytes, first: int) -> int:
    """The code of the cell whose channels begin at `first`, before it is masked."""
    code = images[first + decoder.type_channel] if decoder.type_channel != ANY else decoder.empty_code
    if decoder.ground_channel != ANY and code in (0, decoder.empty_code):
        code = images[first + decoder.ground_channel]
    code |= images[first + decoder.colour_channel] << 8 if decoder.colour_channel != ANY else 0
    code |= images[first + decoder.state_channel] << 16 if decoder.state_channel != ANY else 0
    for index in range(decoder.layer_count):
        layer = decoder.layers[index]
        if images[first + layer.channel]:
            return code & ~layer.mask | layer.code
    return code


@entry
def _write_codes(decoder: Decoder, image: Bytes, channels: int, codes: Ints) -> None:
    for cell in range(len(codes)):
        codes[cell] = cell_code(decoder, image, cell * channels)


def image_codes(decoder: Decoder, image: NDArray[np.uint8]) -> NDArray[np.int32]:
    """The masked code of each cell of an image, which must have the decoder's channels."""
    codes = np.zeros(image.shape[:2], np.int32)
    _write_codes(decoder, image.tobytes(), image.shape[2], codes.ravel())
    masked: NDArray[np.int32] = codes & np.array(decoder.masks, np.int32)[codes & TYPE_BITS]
    return masked


def _mask(name: str) -> int:
    """The bits of a code that matter for a type. Of MiniGrid's own types, only doors have a state."""
    kind, _, state = named_type(name)
    if kind in ("unseen", "empty", "agent"):
        return TYPE_BITS
    return TYPE_BITS | COLOUR_BITS | STATE_BITS * (not state and (kind == "door" or kind not in KIND_NAMES))


def fill_decoder(decoder: Decoder, legend: Legend) -> None:
    """Fill the decoder with the code of every tile in the legend."""
    world = legend.world
    types = dict(world.parts.types)
    fill_layout(decoder, world, world.parts.encoding)
    decoder.masks[:] = [TYPE_BITS | COLOUR_BITS | STATE_BITS] * 256  # type: ignore[index, assignment]
    numbers: dict[Tile, list[int]] = {}
    for number, name in world.parts.types:
        numbers.setdefault(named_type(name), []).append(number)
        decoder.masks[number] = _mask(name)
    if shared := set(numbers.get(Tile("unseen"), ())) & set(numbers.get(Tile("empty"), ())):
        decoder.shades = True
        numbers[Tile("unseen")] = [number for number in numbers[Tile("unseen")] if number not in shared]
    colours: dict[str, list[int]] = {}
    for number, name in world.parts.colours:
        colours.setdefault(name, []).append(number)

    codes = dict.fromkeys(numbers.get(Tile("agent"), ()), AGENT_TILE)
    for index, (kind, colour, state) in legend.tiles.items():
        stated = numbers.get(Tile(kind, state=state), []) if state else []
        for number in stated + (
            numbers.get(Tile(kind)) or [each for each in numbered(kind, "type") if each not in types]
        ):
            for shade in colours.get(colour) or numbered(colour, "colour") or [0]:
                codes.setdefault(
                    (number | shade << 8 | state_number(state) << 16) & decoder.masks[number], index
                )
    if len(codes) > CODE_SLOTS // 2:
        raise InvalidInput("world.types", "too many numbers stand for the same tiles")
    for code, index in codes.items():
        slot = code_slot(decoder, code)
        decoder.codes[slot], decoder.tiles[slot] = code + 1, index


def tile_for(world: World, code: int) -> Tile:
    """The tile that a masked code stands for. Raises ValueError for a state that its type cannot have."""
    number, colour, state = code & 0xFF, code >> 8 & 0xFF, code >> 16
    tile = named_type(dict(world.parts.types).get(number, f"type{number}"))
    if tile == Tile("door"):
        if state >= len(_STATES):
            raise ValueError(f"door state {state}")
        tile = tile._replace(state=_STATES[state])
    elif state:
        tile = tile._replace(state=f"state{state}")
    return tile._replace(colour=dict(world.parts.colours).get(colour, f"colour{colour}"))
