"""Pay a reward. Its unit is the step: each action pays -1, and a plan maximises the sum."""

from collections.abc import Iterator

from fogplan_core.kernel import kernel
from fogplan_core.world.effects.base import Keys, Operation, Relaxed, Site, phrases
from fogplan_core.world.grid import Grid
from fogplan_core.world.tables import Instruction, Tables
from fogplan_core.world.transition import Transition


def operations(keys: Keys, site: Site) -> Iterator[Operation]:
    if "cost" in keys:
        yield Operation(amount=-keys["cost"])


@kernel
def apply(
    world: Tables, grid: Grid, transition: Transition, instruction: Instruction, at: int, beyond: int
) -> None:
    transition.cost -= instruction.amount


def relax(operation: Operation, site: Site, relaxed: Relaxed) -> Relaxed:
    """A reward makes nothing reachable."""
    return relaxed


def describe(keys: Keys) -> Iterator[str]:
    return phrases(keys, {"cost": "costs {} more"})
