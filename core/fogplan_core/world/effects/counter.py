"""Set a counter, or add to it. It stays from 0 to its maximum."""

from collections.abc import Iterator

from fogplan_core.kernel import kernel
from fogplan_core.world.effects.base import Keys, Operation, Relaxed, Site, amounts, counter_in_words
from fogplan_core.world.grid import Grid
from fogplan_core.world.state import TALLY
from fogplan_core.world.tables import Instruction, Tables
from fogplan_core.world.tiles import NOTHING
from fogplan_core.world.transition import Transition

_SET, _ADD = range(2)  # an operation's `target`


def operations(keys: Keys, site: Site) -> Iterator[Operation]:
    for target, key in ((_SET, "sets"), (_ADD, "adds")):
        for name, amount in amounts(keys.get(key)):
            yield Operation(target=target, counter=site.counters[name], amount=amount)


@kernel
def apply(
    world: Tables, grid: Grid, transition: Transition, instruction: Instruction, at: int, beyond: int
) -> None:
    counters, index = transition.after.counters, instruction.counter
    value = instruction.amount + (counters[index] if instruction.target == _ADD else 0)
    counters[index] = min(max(value, 0), world.dynamics.counter_max[index])


def relax(operation: Operation, site: Site, relaxed: Relaxed) -> Relaxed:
    """The relaxation bounds the tally by what the things on the map are worth, and empty cells are none."""
    if operation.target == _SET or operation.counter != TALLY:
        return relaxed._replace(is_sound=False)
    is_sound = operation.amount < 0 or site.tile != NOTHING
    return relaxed._replace(adds=operation.amount, is_sound=relaxed.is_sound and is_sound)


def describe(keys: Keys) -> Iterator[str]:
    for name, amount in amounts(keys.get("sets")):
        yield f"sets {counter_in_words(name)} to {amount}"
    for name, amount in amounts(keys.get("adds")):
        yield f"adds {amount} to {counter_in_words(name)}"
