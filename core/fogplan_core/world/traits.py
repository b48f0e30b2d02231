"""Derives a tile's trait bits from the world's description."""

from fogplan_core.world import tables as t
from fogplan_core.world import tiles as stock
from fogplan_core.world.legend import Legend
from fogplan_core.world.tiles import NOTHING, UNSEEN, Tile

_DECLARED = {
    "walkable": t.WALKABLE,
    "opaque": t.OPAQUE,
    "portable": t.PORTABLE,
    "deadly": t.DEADLY,
    "ends": t.ENDS,
    "moves": t.MOVES,
    "doorway": t.DOORWAY,
    "drifts": t.DRIFTS,
}
# Other tiles are most like the first of these kinds whose traits they all have.
_LIKENESSES = (
    (t.DOORWAY | t.WALKABLE, stock.OPEN_DOOR),
    (t.DOORWAY | t.LOCK, stock.LOCKED_DOOR),
    (t.DOORWAY, stock.SHUT_DOOR),
    (t.DEADLY, stock.LAVA),
    (t.ENDS, stock.GOAL),
    (t.WALKABLE, stock.FLOOR),
    (t.PORTABLE | t.CONTAINER, stock.BOX),
    (t.PORTABLE | t.TOOL, stock.KEY),
    (t.PORTABLE, stock.BALL),
    (t.IS_WALL, stock.WALL),
    (0, stock.OBSTACLE),
)


def own_traits(legend: Legend, number: int) -> int:
    """The traits that are declared for a tile, with the defaults that they imply."""
    if number == UNSEEN:
        return 0
    said, kind = legend.traits(number), legend.tiles[number].kind
    traits = sum(bit for name, bit in _DECLARED.items() if said.get(name))
    if "walkable" not in said and (
        traits & (t.DEADLY | t.ENDS | t.DRIFTS) or said.get("cost") or said.get("reward")
    ):
        traits |= t.WALKABLE
    # Opaque is the safe default: if the tile is clear, a viewpoint only reveals more than expected.
    if "opaque" not in said and not traits & (t.WALKABLE | t.PORTABLE | t.MOVES):
        traits |= t.OPAQUE
    if (
        not said.keys() & {"walkable", "portable", "deadly", "ends", "doorway", "cost", "drifts", "reward"}
        and kind != "wall"
    ):
        traits |= t.UNDESCRIBED
    return traits | t.IS_EMPTY * (number == NOTHING) | t.IS_WALL * (kind == "wall")


def derived_traits(traits: int, number: int, legend: Legend) -> int:
    """A tile's traits, with those that follow from them and from its rules."""
    if number == UNSEEN:
        return t.INERT
    own_type = legend.tiles[number].kind not in stock.KIND_NAMES
    if traits & t.DOORWAY and not traits & t.WALKABLE:
        traits |= t.SHUT
    if traits & (t.PORTABLE | t.IS_EMPTY | t.MOVES) or legend.tiles[number].kind == "goal":
        traits |= t.TRANSIENT
    if own_type and not traits & t.DOORWAY and (traits & t.UNDESCRIBED or not traits & t.DEADLY):
        traits |= t.TRANSIENT
    if traits & (t.TRANSIENT | t.DOORWAY) and not traits & (t.IS_EMPTY | t.IS_WALL):
        traits |= t.LANDMARK
    if not traits & (t.IS_EMPTY | t.IS_WALL):
        traits |= t.THING
    hazards = t.DEADLY | t.FORBIDDEN | 1 << t.ENTER
    if traits & t.WALKABLE and not traits & hazards and not legend.traits(number).get("cost"):
        traits |= t.PLAIN
    return traits if traits & (t.WALKABLE | t.THING) else traits | t.INERT


def underfoot(legend: Legend, number: int, traits: int) -> int:
    """The tile that a cell must really hold, if the map shows this one and the agent has walked onto it."""
    if traits & (t.WALKABLE | t.UNDESCRIBED | 1 << t.ENTER):
        return number
    kind, colour, _ = legend.tiles[number]
    opened = legend.matching(Tile(kind, colour, "open")) if traits & t.DOORWAY else []
    return opened[0] if opened else NOTHING


def events_to_try(traits: int, tile: Tile, experiment: bool) -> int:
    """A bit for each event that is worth an experiment on a tile.

    Without `experiment`, only tiles that MiniGrid lacks are tried, and only in ways that no known rule makes
    fatal.
    """
    if not traits & t.THING or traits & (t.DEADLY | t.ENDS | t.MOVES | t.DOORWAY):
        if traits & (t.ENDS | t.DEADLY) == t.ENDS:
            return experiment << t.ENTER
        return (1 << t.TOGGLE_IT) * bool(experiment and traits & t.LOCK)
    events = 1 << t.LIFT | 1 << t.TOGGLE_IT
    if traits & t.WALKABLE:
        events = 1 << t.ENTER | 1 << t.TOGGLE_IT
    elif not traits & t.UNDESCRIBED or experiment:
        events |= 1 << t.BUMP
    if experiment:
        return events | 1 << t.NEAR | 1 << t.MEET | 1 << t.DROP_ON
    is_new = tile.kind not in stock.KIND_NAMES or tile.kind in ("floor", "obstacle")
    return events if is_new else 0


def most_like(traits: int, colour: int) -> int:
    """The stock tile that stands in for one with these traits."""
    kind = next(kind for wanted, kind in _LIKENESSES if traits & wanted == wanted)
    return stock.tile_of(kind, colour % stock.COLOUR_COUNT)
