"""The mapping between an image's numbers and tiles. A "code" is `type | colour << 8 | state << 16`."""

from fogplan_core.errors import InvalidInput
from fogplan_core.kernel import kernel
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.legend import Legend
from fogplan_core.world.model import World
from fogplan_core.world.names import NUMBERED, named_type
from fogplan_core.world.tables import AGENT_TILE, ANY, CODE_SLOTS, Decoder
from fogplan_core.world.tiles import DOOR_STATES, KIND_NAMES, Tile

_STATES = tuple(DOOR_STATES.values())
_TYPE, _COLOUR, _STATE = 0xFF, 0xFF00, 0xFF0000


@kernel
def code_slot(decoder: Decoder, code: int) -> int:
    """The index in the decoder's hash table at which a masked code is, or would be put."""
    slot = code * 0x9E3779B1 >> 20 & CODE_SLOTS - 1
    while decoder.codes[slot] and decoder.codes[slot] != code + 1:
        slot = (slot + 1) & CODE_SLOTS - 1
    return slot


def _mask(name: str) -> int:
    """The bits of a code that matter for a type. Of MiniGrid's own types, only doors have a state."""
    kind, _, state = named_type(name)
    if kind in ("unseen", "empty", "agent"):
        return _TYPE
    return _TYPE | _COLOUR | _STATE * (not state and (kind == "door" or kind not in KIND_NAMES))


def fill_decoder(decoder: Decoder, legend: Legend) -> None:
    """Fill the decoder with the code of every tile in the legend."""
    world = legend.world
    encoding, types = world.parts.encoding, dict(world.parts.types)
    channels = {name: index for index, name in enumerate(encoding.channels)}
    decoder.transposed, decoder.shows_hand = encoding.axes != "x y", encoding.hand
    decoder.type_channel = channels["type"]
    decoder.colour_channel, decoder.state_channel = channels.get("colour", ANY), channels.get("state", ANY)
    decoder.headings[:] = [HEADING_NAMES.index(name) for name in encoding.directions]  # type: ignore[index, assignment]
    decoder.masks[:] = [_TYPE | _COLOUR | _STATE] * 256  # type: ignore[index, assignment]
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
        state_number = _STATES.index(state) if state in _STATES else sum(_numbered(state, "state"))
        for number in stated + (
            numbers.get(Tile(kind)) or [each for each in _numbered(kind, "type") if each not in types]
        ):
            for shade in colours.get(colour) or _numbered(colour, "colour") or [0]:
                codes.setdefault((number | shade << 8 | state_number << 16) & decoder.masks[number], index)
    if len(codes) > CODE_SLOTS // 2:
        raise InvalidInput("world.types", "too many numbers stand for the same tiles")
    for code, index in codes.items():
        slot = code_slot(decoder, code)
        decoder.codes[slot], decoder.tiles[slot] = code + 1, index


def _numbered(name: str, channel: str) -> list[int]:
    found = NUMBERED.fullmatch(name)
    return [int(found[2])] if found and found[1] == channel and int(found[2]) < 256 else []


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
