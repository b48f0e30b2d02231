"""Pay a reward, or charge a cost in steps. Which of the two counts depends on the world's objective."""

from collections.abc import Iterator

from fogplan_core.kernel import kernel
from fogplan_core.world.effects.base import Keys, Operation, Relaxed, Site, phrases
from fogplan_core.world.grid import Grid
from fogplan_core.world.tables import ANY, Instruction, Tables
from fogplan_core.world.transition import Transition


def operations(keys: Keys, site: Site) -> Iterator[Operation]:
    if "cost" in keys or "reward" in keys:
        yield Operation(amount=keys.get("cost", 0), reward=keys.get("reward", 0), counter=site.once_bit)


@kernel
def apply(
    world: Tables, grid: Grid, transition: Transition, instruction: Instruction, at: int, beyond: int
) -> None:
    once = 0 if instruction.counter == ANY else 1 << instruction.counter
    transition.cost += instruction.amount
    transition.reward += 0 if transition.after.paid & once else instruction.reward
    transition.after.paid |= once


def relax(operation: Operation, site: Site, relaxed: Relaxed) -> Relaxed:
    """A reward makes nothing reachable."""
    return relaxed


def describe(keys: Keys) -> Iterator[str]:
    return phrases(
        keys, {"cost": "costs {} more", "reward": "pays {:g}" + " the first time" * ("once" in keys)}
    )
