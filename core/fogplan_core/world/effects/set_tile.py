"""Set a tile: the rule's own, its neighbour, the one in hand, or every tile of a class."""

from collections.abc import Iterator

from fogplan_core.kernel import kernel
from fogplan_core.record import Word
from fogplan_core.world.effects.base import (
    BEYOND,
    HAND,
    LINKED_CELL,
    THIS_CELL,
    TILE_CLASS,
    Keys,
    Operation,
    Relaxed,
    Site,
    phrases,
)
from fogplan_core.world.grid import CARRIED, EXCLUDED, TILE, Grid, index_of
from fogplan_core.world.tables import (
    ANY,
    COLLECTS,
    DROP_ON,
    ENTER,
    REVEALS,
    Instruction,
    Tables,
    listed_change,
)
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import Transition, edit

_PHRASES = {
    "becomes": "turns it into {}",
    "beside_becomes": "turns the other into {}",
    "hand": "leaves {} in hand",
}


def operations(keys: Keys, site: Site) -> Iterator[Operation]:
    if "becomes" in keys:
        is_dropped = site.event == DROP_ON and site.tile == NOTHING and site.holding > NOTHING
        tile = site.product(keys["becomes"], site.holding if is_dropped else site.tile)
        collects = site.event == ENTER and tile == NOTHING and site.tile != NOTHING
        yield Operation(COLLECTS * collects | REVEALS * (keys["becomes"] == "anything"), tile=tile)
    if "hand" in keys:
        was = site.holding if site.holding > NOTHING else site.tile
        yield Operation(target=HAND, tile=site.product(keys["hand"], was))
    if "beside_becomes" in keys:
        yield Operation(target=BEYOND, tile=site.product(keys["beside_becomes"], site.beside))
    if "every" in keys:
        changes = tuple((was, site.product(keys["turns_into"], was)) for was in site.matching(keys["every"]))
        x, y = keys.get("linked", (0, 0))
        yield Operation(target=LINKED_CELL if "linked" in keys else TILE_CLASS, x=x, y=y, changes=changes)


@kernel
def apply(
    world: Tables, grid: Grid, transition: Transition, instruction: Instruction, at: int, beyond: int
) -> None:
    if instruction.flags & COLLECTS:
        transition.taken = grid.cells[at] & CARRIED
    if instruction.target == HAND:
        transition.after.hand = _converted(world, transition.after.hand, instruction.tile)
    elif instruction.target == TILE_CLASS:
        for other in range(grid.width * grid.height):
            _convert_if_listed(world, grid, transition, instruction, other)
    elif instruction.target == LINKED_CELL:
        _convert_if_listed(
            world, grid, transition, instruction, max(index_of(grid, instruction.x, instruction.y), 0)
        )
    else:
        cell = beyond if instruction.target == BEYOND else at
        edit(grid, transition, cell, _converted(world, grid.cells[cell], instruction.tile))


@kernel
def _convert_if_listed(
    world: Tables, grid: Grid, transition: Transition, instruction: Instruction, at: int
) -> None:
    """The cell under the agent is never changed from afar."""
    tile = listed_change(world, instruction, grid.cells[at] & TILE)
    if tile != ANY and at != transition.after.pose >> 2:
        edit(grid, transition, at, _converted(world, grid.cells[at], tile))


@kernel
def _converted(world: Tables, cell: Word, tile: int) -> int:
    """A cell with another tile.

    A change of state keeps all the cell's marks. A different object keeps only the ground's marks, and the
    bits that say which of the goal's locations it is not in.
    """
    if world.family[tile] == world.family[cell & TILE]:
        return cell & ~TILE | tile
    return cell & (~CARRIED if tile == NOTHING else ~CARRIED | 0xFFFF << EXCLUDED) | tile


def relax(operation: Operation, site: Site, relaxed: Relaxed) -> Relaxed:
    if operation.target == THIS_CELL:
        return relaxed._replace(becomes=operation.tile)
    if operation.target == HAND:
        return relaxed._replace(hand=operation.tile)
    if operation.target == BEYOND:
        return relaxed._replace(beside_becomes=operation.tile)
    return relaxed._replace(changes=operation.changes)


def describe(keys: Keys) -> Iterator[str]:
    yield from phrases(keys, _PHRASES)
    if "every" in keys:
        # "A locked door" loses its article, and the classes that have none get a noun.
        things = (
            keys["every"].partition(" ")[2] or {"nothing": "empty cell", "anything": "tile"}[keys["every"]]
        )
        which = f"the {things} at {keys['linked']}" if "linked" in keys else f"every {things}"
        yield f"turns {which} into {keys['turns_into']}"
