"""The primitive effects. The keys of a rule are surface syntax for these, and any goes with any trigger.

Each is one module, which is a `PrimitiveEffect`.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from fogplan_core.kernel import kernel
from fogplan_core.world.effects import counter, ending, move, reward, set_tile
from fogplan_core.world.effects.base import Keys, Operation, Relaxed, Site
from fogplan_core.world.grid import Grid
from fogplan_core.world.tables import Instruction, Tables
from fogplan_core.world.transition import Transition

Apply = Callable[[Tables, Grid, Transition, Instruction, int, int], None]


class PrimitiveEffect(Protocol):
    def operations(self, keys: Keys, site: Site) -> Iterator[Operation]:
        """What a rule's keys ask of this primitive, for one tile, one hand and one neighbour."""

    def apply(
        self,
        world: Tables,
        grid: Grid,
        transition: Transition,
        instruction: Instruction,
        at: int,
        beyond: int,
    ) -> None:
        """A kernel that runs one operation. `at` is the rule's cell, and `beyond` that of its `beside`."""

    def relax(self, operation: Operation, site: Site, relaxed: Relaxed) -> Relaxed:
        """The rule's summary for the delete relaxation, with one operation added."""

    def describe(self, keys: Keys) -> Iterator[str]:
        """A phrase for each of this primitive's keys. Classes of tiles come in words, with their article."""


# A rule's effects happen in this order.
PRIMITIVE_EFFECTS: tuple[PrimitiveEffect, ...] = (move, set_tile, counter, reward, ending)


def _dispatcher(primitives: Sequence[PrimitiveEffect], index: int) -> Apply:
    """A kernel that runs an instruction of any primitive from `index` on."""
    apply = primitives[index].apply
    if index == len(primitives) - 1:
        return apply
    apply_other = _dispatcher(primitives, index + 1)

    @kernel
    def dispatch(
        world: Tables, grid: Grid, transition: Transition, instruction: Instruction, at: int, beyond: int
    ) -> None:
        if instruction.primitive == index:
            apply(world, grid, transition, instruction, at, beyond)
        else:
            apply_other(world, grid, transition, instruction, at, beyond)

    return dispatch


run_instruction = _dispatcher(PRIMITIVE_EFFECTS, 0)
