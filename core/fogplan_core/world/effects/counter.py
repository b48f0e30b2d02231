"""Add to the counter, which stays from 0 to MAX_COUNTER."""

from collections.abc import Iterator

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_COUNTER
from fogplan_core.world.effects.base import Keys, Operation, Relaxed, Site, phrases
from fogplan_core.world.grid import Grid
from fogplan_core.world.tables import Instruction, Tables
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import Transition


def operations(keys: Keys, site: Site) -> Iterator[Operation]:
    if "adds" in keys:
        yield Operation(amount=keys["adds"])


@kernel
def apply(
    world: Tables, grid: Grid, transition: Transition, instruction: Instruction, at: int, beyond: int
) -> None:
    transition.after.counter = min(max(transition.after.counter + instruction.amount, 0), MAX_COUNTER)


def relax(operation: Operation, site: Site, relaxed: Relaxed) -> Relaxed:
    """The relaxation bounds the counter by what the things on the map are worth, and empty cells are none."""
    is_sound = operation.amount < 0 or site.tile != NOTHING
    return relaxed._replace(adds=operation.amount, is_sound=relaxed.is_sound and is_sound)


def describe(keys: Keys) -> Iterator[str]:
    return phrases(keys, {"adds": "adds {} to the tally"})
