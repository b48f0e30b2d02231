"""End the episode, as a win or as a loss."""

from collections.abc import Iterator

from fogplan_core.kernel import kernel
from fogplan_core.world.effects.base import Keys, Operation, Relaxed, Site
from fogplan_core.world.grid import Grid
from fogplan_core.world.tables import LOSES, WINS, Instruction, Tables
from fogplan_core.world.transition import Transition


def operations(keys: Keys, site: Site) -> Iterator[Operation]:
    if "ends" in keys:
        yield Operation(WINS if keys["ends"] == "won" else LOSES)


@kernel
def apply(
    world: Tables, grid: Grid, transition: Transition, instruction: Instruction, at: int, beyond: int
) -> None:
    transition.flags |= instruction.flags


def relax(operation: Operation, site: Site, relaxed: Relaxed) -> Relaxed:
    """The relaxation reads an ending from the rule's flags."""
    return relaxed


def describe(keys: Keys) -> Iterator[str]:
    if "ends" in keys:
        yield "wins" if keys["ends"] == "won" else "loses"
