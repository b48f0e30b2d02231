"""Says what a step is for: "chop the tree, to make a table, to make a wood pickaxe"."""

from itertools import pairwise, takewhile

from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy import motives as m
from fogplan_planner.hierarchy.compiling import compile_domain
from fogplan_planner.results import Result

_PHRASES = {
    m.TO_STOCK_UP: "keep some in reserve",
    m.TO_SEARCH: "explore",
    m.TO_SHELTER: "make a shelter",
    m.TO_RECOVER: "rest",
    m.TO_SIT_OUT: "wait until it is safer",
    m.TO_PROTECT: "protect what is growing",
    m.TO_TEND: "stay near what is growing",
    m.TO_PASS_TIME: "wait",
    m.TO_EVADE: "avoid an attack",
    m.TO_FIGHT: "fight",
    m.TO_WALL_OFF: "wall off an attacker",
    m.TO_GET_THROUGH: "get through",
}


def motives_in_words(world: CompiledWorld, result: Result) -> str:
    motives = takewhile(lambda motive: motive != m.NO_MOTIVE, result.motives)
    phrases = ["", *(_PHRASES.get(motive) or _operator_in_words(world, motive) for motive in motives)]
    return ", to ".join(phrase for before, phrase in pairwise(phrases) if phrase != before)


def _operator_in_words(world: CompiledWorld, index: int) -> str:
    """Its rule's name, or else its action with its tile or, on an empty cell, its product."""
    schema = compile_domain(world).schemas[index]
    if schema.rule.name or schema.tile == ANY:
        return schema.rule.name or schema.rule.on
    kind = world.legend.tiles[schema.tile].kind
    if kind == "empty" and schema.rule.becomes:
        return f"{schema.rule.on} the {schema.rule.becomes}"
    return f"{schema.rule.on} the {kind}"
