"""Backward chaining over a world's recipes: which lead to a goal, and which use up what it needs."""

from typing import NamedTuple

from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.grounding import Ground
from fogplan_core.world.tables import JUMPS, MEET, TOOL, WINS
from fogplan_core.world.tiles import NOTHING


class Chain(NamedTuple):
    """What backward chaining has found."""

    spoiling: set[Ground]
    made: set[int]  # needed tiles that a recipe gives
    carried: set[int]  # tiles that have to be brought to another


def chain_back(compiled_world: CompiledWorld, wanted: set[int], to_win: bool) -> Chain:
    """Chain back from the tiles that the goal names, and from the rules that win if `to_win`."""
    rows = [
        (row, *_inputs_and_products(row))
        for row in compiled_world.ground
        if not compiled_world.is_from_preset(row)
    ]
    needed, useful, size = set(wanted), set[Ground](), -1
    while size < len(useful):
        size = len(useful)
        for row, inputs, products in rows:
            opens = (
                row.relaxed.changes
                or row.flags & JUMPS
                or any(compiled_world.traits[tile] & TOOL for tile in products)
            )
            if opens or products & needed or (row.flags & WINS and to_win):
                useful.add(row)
                needed |= inputs
    return Chain(
        {row for row, inputs, _ in rows if row.is_recipe and row not in useful and inputs & needed},
        {tile for row, _, products in rows if row.is_recipe for tile in products & needed},
        {row.tile for row in useful if row.event == MEET},
    )


def _inputs_and_products(row: Ground) -> tuple[set[int], set[int]]:
    inputs, products = (row.tile, row.holding, row.beside), row.products
    return {tile for tile in inputs if tile > NOTHING}, {tile for tile in products if tile > NOTHING}
