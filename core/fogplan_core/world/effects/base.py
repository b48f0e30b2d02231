"""What the primitive effects are compiled from, and to."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from fogplan_core.world.tables import ANY

# The keys that a rule gives, with their values.
Keys: TypeAlias = Mapping[str, Any]

# What an operation acts on, or moves something to.
(
    THIS_CELL,  # the cell of the rule's tile
    BEYOND,  # the cell of its `beside`
    HAND,
    TILE_CLASS,  # the cells whose tiles are listed in `changes`
    LINKED_CELL,  # the cell (x, y), if its tile is listed in `changes`
    AGENT,
    AHEAD,  # `amount` cells towards `heading`
    OFFSET,  # (x, y) from the agent's cell
    ABOUT_FACE,
    ASIDE,  # one cell, `amount` right turns from the way that the agent is stepping
) = range(10)


class Site(NamedTuple):
    """One case of a rule: its event, with a single tile for each of its classes. ANY is no condition."""

    event: int
    tile: int
    holding: int
    beside: int
    is_portable: bool  # the tile can be carried
    matching: Callable[[str], list[int]]  # the tiles of a class
    product: Callable[[str, int], int]  # the tile that a class makes of a given tile
    counters: Mapping[str, int]  # the index of each counter, by name
    once_bit: int  # the rule's bit of `SimState.paid`, or ANY


class Operation(NamedTuple):
    """One use of a primitive effect. It is compiled to an `Instruction`, whose fields it shares."""

    flags: int = 0  # what it adds to its rule's flags
    target: int = THIS_CELL
    destination: int = THIS_CELL
    tile: int = ANY
    heading: int = ANY
    amount: int = 0
    x: int = 0
    y: int = 0
    counter: int = ANY
    reward: float = 0
    changes: tuple[tuple[int, int], ...] = ()  # pairs of a tile and what it becomes


class Relaxed(NamedTuple):
    """What a rule achieves in the delete relaxation. ANY is no effect."""

    becomes: int = ANY
    hand: int = ANY
    beside_becomes: int = ANY
    changes: tuple[tuple[int, int], ...] = ()  # of cells elsewhere
    adds: int = 0  # to the counter
    is_sound: bool = True  # False if the rule can achieve something that this summary does not show


def phrases(keys: Keys, templates: Mapping[str, str]) -> Iterator[str]:
    """The template of each key that is given, filled in with its value."""
    return (text.format(keys[key]) for key, text in templates.items() if key in keys)


def amounts(given: Any) -> tuple[tuple[str, int], ...]:
    """The value of `count`, `below`, `adds` or `sets`, by the counter's name. The unnamed one's is ""."""
    return (("", given),) if isinstance(given, int) else given or ()


def counter_in_words(name: str) -> str:
    return name or "the tally"
