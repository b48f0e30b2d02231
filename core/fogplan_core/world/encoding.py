"""Checks a world's `encoding`, and compiles it to the layout in a `Decoder`."""

from fogplan_core.errors import InvalidInput
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.declared import Resolved
from fogplan_core.world.names import NUMBERED, named_type, nearest
from fogplan_core.world.rows import CHANNEL_ROLES, Encoding
from fogplan_core.world.tables import ANY, VIEW_NAMES, Decoder
from fogplan_core.world.tiles import DOOR_STATES, Tile

# The parts of a code, which is `type | colour << 8 | state << 16`.
TYPE_BITS, COLOUR_BITS, STATE_BITS = 0xFF, 0xFF00, 0xFF0000
_STATES = tuple(DOOR_STATES.values())
_CHANNELS = "world.encoding.channels"


def check_encoding(world: Resolved) -> None:
    """Raises InvalidInput for keys that contradict each other, or a channel that the world cannot name."""
    encoding = world.parts.encoding
    channels = [channel for channel in encoding.channels if channel != "other"]
    layers = [_layer(world, channel) for channel in channels if channel not in CHANNEL_ROLES]
    if not (layers or "type" in channels) or len(set(channels)) < len(channels):
        raise InvalidInput(
            _CHANNELS, "one must be 'type' or a class of tiles, and only 'other' may come twice"
        )
    if {"agent", "heading"} <= set(channels):
        raise InvalidInput(_CHANNELS, "'heading' marks the agent too, so call the 'agent' channel 'other'")
    if len(set(encoding.directions) - {""}) < 4:
        raise InvalidInput("world.encoding.directions", "each of the four must come once")
    if encoding.agent and (encoding.view == "map" or {"agent", "heading"} & set(channels)):
        raise InvalidInput("world.encoding.agent", "it is only for a window that does not mark the agent")
    counters = [counter.name for counter in world.declared.counters]
    for entry, names in encoding.counters:
        place = f"world.encoding.counters.{entry}"
        if entry == "image" and not encoding.shape:
            raise InvalidInput(place, "it names the values after a flat image, so it needs `shape`")
        for name in set(names) - {"other", *counters}:
            raise InvalidInput(place, f"{name!r} is not among the world's counters{nearest(name, counters)}")


def fill_layout(decoder: Decoder, world: Resolved, encoding: Encoding) -> None:
    """Write the fields of a decoder that give the image's axes, channels and kind of view."""
    channels = {name: index for index, name in enumerate(encoding.channels) if name != "other"}
    decoder.transposed, decoder.shows_hand = encoding.axes != "x y", encoding.hand
    decoder.view, decoder.channel_count = VIEW_NAMES.index(encoding.view), max(channels.values()) + 1
    decoder.agent_x, decoder.agent_y = encoding.agent or (ANY, ANY)
    decoder.headings[:] = [HEADING_NAMES.index(name) for name in encoding.directions]  # type: ignore[index, assignment]
    decoder.type_channel, decoder.ground_channel = channels.get("type", ANY), channels.get("ground", ANY)
    decoder.colour_channel, decoder.state_channel = channels.get("colour", ANY), channels.get("state", ANY)
    decoder.agent_channel = channels.get("heading", channels.get("agent", ANY))
    decoder.marks_heading = "heading" in channels
    decoder.empty_code = next((number for number, name in world.parts.types if name == "empty"), 0)
    layers = [name for name in channels if name not in CHANNEL_ROLES]
    decoder.layer_count = len(layers)
    for index, name in enumerate(layers):
        layer = decoder.layers[index]
        layer.channel, (layer.code, layer.mask) = channels[name], _layer(world, name)


def _layer(world: Resolved, name: str) -> tuple[int, int]:
    """The code of a channel's class of tiles, and which of its bits the class gives."""
    try:
        kind, colour, state = world.names.read(name)
    except ValueError as error:
        roles = nearest(name, CHANNEL_ROLES) or f", nor one of {', '.join(CHANNEL_ROLES)}"
        raise InvalidInput(_CHANNELS, str(error) + roles * ("did you mean" not in str(error))) from None
    wanted = Tile(kind, state=state), Tile(kind)
    types = [number for tile in wanted for number, each in world.parts.types if named_type(each) == tile]
    colours = [number for number, each in world.parts.colours if each == colour] + numbered(colour, "colour")
    types += numbered(kind, "type")
    if not types or (colour and not colours):
        raise InvalidInput(
            _CHANNELS, f"{name!r} needs a type, and any colour, that has a number in this world"
        )
    code = types[0] | sum(colours[:1]) << 8 | state_number(state) << 16
    return code, TYPE_BITS | COLOUR_BITS * bool(colour) | STATE_BITS * bool(state)


def state_number(state: str) -> int:
    """A state's number in an image; 0 for a tile without one."""
    return _STATES.index(state) if state in _STATES else sum(numbered(state, "state"))


def numbered(name: str, channel: str) -> list[int]:
    """The number in a name such as "type11", if it is one for this channel."""
    found = NUMBERED.fullmatch(name)
    return [int(found[2])] if found and found[1] == channel and int(found[2]) < 256 else []
