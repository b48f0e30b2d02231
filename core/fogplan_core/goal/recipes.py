"""Backward chaining over a world's recipes: which lead to a goal, and which use up what it needs."""

from typing import NamedTuple

from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.grounding import Ground
from fogplan_core.world.tables import ANY, JUMPS, MEET, NEAR, PORTABLE, TOOL, WINS
from fogplan_core.world.tiles import NOTHING


class Chain(NamedTuple):
    """What backward chaining has found."""

    spoiling: set[Ground]
    made: set[int]  # needed tiles that a recipe gives
    carried: set[int]  # tiles that have to be brought to another
    clearances: dict[int, int]  # see `_clearances`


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
        _clearances(compiled_world, useful),
    )


def _clearances(compiled_world: CompiledWorld, useful: set[Ground]) -> dict[int, int]:
    """For each tile that must be used where it is made, a bit for each side from which it will be used.

    Such a tile cannot be lifted, or changes as soon as the agent is next to it. The sides include those of
    the tiles that it later becomes.
    """
    fixed = {
        tile for tile, traits in compiled_world.traits.items() if tile > NOTHING and not traits & PORTABLE
    }
    fixed |= {row.tile for row in useful if row.event == NEAR and row.conversions and not row.is_conditional}
    sides, before = dict.fromkeys(fixed, 0), dict[int, int]()
    while sides != before:
        before = sides.copy()
        for row in useful:
            if (site := row.beside if row.event == MEET else row.tile) in fixed:
                sides[site] |= 0 if row.side == ANY else 1 << (row.side ^ 2)
                sides[site] |= sides.get(dict(row.conversions).get(site, NOTHING), 0)
    return sides


def _inputs_and_products(row: Ground) -> tuple[set[int], set[int]]:
    inputs, products = (row.tile, row.holding, row.beside), row.products
    return {tile for tile in inputs if tile > NOTHING}, {tile for tile in products if tile > NOTHING}
