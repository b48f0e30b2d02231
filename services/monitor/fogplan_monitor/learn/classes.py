"""Classes of tiles: those that a tile belongs to, and those that describe a change to it."""

from functools import lru_cache
from itertools import product

from fogplan_core.belief.examples import Cause, Effect, Event
from fogplan_core.world.legend import converted, is_of_class
from fogplan_core.world.names import ANYTHING, SAME
from fogplan_core.world.tiles import Tile

PRODUCT_KEYS = "becomes", "beside_becomes", "hand", "turns_into"


def text_of(tile: Tile, key: str) -> str:
    """A tile or a class as the value of a rule's key."""
    return "nothing" if tile.kind == "empty" and key in ("holding", "hand") else str(tile)


@lru_cache(maxsize=1 << 12)
def classes_of(tile: Tile, subject: Tile = ANYTHING, has_states: bool = False) -> tuple[Tile, ...]:
    """The classes of the tile's type that hold it. `subject` is the tile whose colour "same" means."""
    colours = ("", tile.colour, SAME * (subject.colour == tile.colour != ""))
    states = ("", tile.state or "state0" * has_states)
    return tuple(dict.fromkeys(Tile(tile.kind, *parts) for parts in product(colours, states)))


def source_of(key: str, event: Event, target: Tile) -> Tile:
    """The tile that a rule's key changes, and whose colour and state the product keeps by default."""
    if key == "hand":
        return event.tile if event.holding.kind in ("", "empty") else event.holding
    if key == "becomes":
        return event.holding if (event.on, event.tile.kind) == ("drop", "empty") else event.tile
    return event.beside if key == "beside_becomes" else target


def changed_tile(cause: Cause) -> Tile | None:
    """The tile on the map that a cause is about the change of, or None if it is about something else."""
    if cause.target.kind:
        return cause.target
    is_on_map = cause.aspect in PRODUCT_KEYS and cause.aspect != "hand"
    return source_of(cause.aspect, cause.event, cause.target) if is_on_map else None


def gives(effect: Effect, wanted: Tile, seen: Tile, event: Event, target: Tile) -> bool:
    """Whether an effect whose value is the class `wanted` gives the tile that was seen."""
    if effect.key == "lands_on":
        return is_of_class(seen, wanted, event.tile)
    source, seen = source_of(effect.key, event, target), seen._replace(state=seen.state or "state0")
    return converted(wanted, source, event.tile) == converted(seen, source, event.tile)


def is_repainted(was: Tile, now: str) -> bool:
    """Whether the tile whose text is `now` differs from another in nothing but its colour."""
    return (
        bool(was.colour)
        and now.endswith(f" {was.kind}")
        and now.startswith(was.state)
        and now != str(was)
        and len(now.split()) == len(str(was).split())
    )
