"""Refuses a clause whose verb the world's description rules out for its subject, as "open the lava"."""

from functools import lru_cache

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Clause, Noun, Verb
from fogplan_core.goal.algebra import word_for
from fogplan_core.world import tables as t
from fogplan_core.world.compiling import CompiledWorld, WorldAdditions, compile_world
from fogplan_core.world.model import World
from fogplan_core.world.rows import Rule
from fogplan_core.world.tiles import Tile
from fogplan_planner.mission.lexer import mission_error

# For each verb that not every tile allows: its participle, and the trait that can deny it outright.
_VERBS = {
    Verb.OPEN: ("opened", ""),
    Verb.CLOSE: ("closed", ""),
    Verb.HOLD: ("picked up", "portable"),
    Verb.DROP: ("put down", "portable"),
    Verb.PLACE: ("moved", "portable"),
    Verb.REACH: ("entered", "walkable"),
    Verb.PASS: ("passed through", "walkable"),
}
_CLASSES = "tile", "holding", "beside", "every", "becomes", "hand", "beside_becomes", "turns_into"
_MAX_COLOURS = 16


@lru_cache(maxsize=4096)
def check_feasible(clause: Clause, world: World) -> None:
    """Raise InvalidInput if the world describes the clause's subject, and gives no way to meet the clause.

    A type about which the world has no rule gets the benefit of the doubt, since a rule may yet be learned.
    """
    kind = clause.subject.noun
    if isinstance(kind, Noun) or clause.verb not in _VERBS:
        return
    try:
        compiled_world = compile_world(world, WorldAdditions(_variants(kind, world)))
    except InvalidInput:
        return  # more variants than a palette holds, of which an episode may show only a few
    tiles = set(compiled_world.legend.matching(Tile(kind)))
    if not _is_possible(clause.verb, tiles, compiled_world) and _is_settled(
        clause.verb, kind, tiles, compiled_world
    ):
        raise mission_error(f"in this world the {kind} cannot be {_VERBS[clause.verb][0]}")


def _named(world: World, rules: tuple[Rule, ...]) -> list[Tile]:
    """The classes of tiles that these rules mention."""
    return [world.names.read(text) for rule in rules for key in _CLASSES if (text := getattr(rule, key))]


def _variants(kind: str, world: World) -> tuple[Tile, ...]:
    """This type and the others that the world describes, in each colour and state that it mentions."""
    named = _named(world, world.declared.rules) + [world.names.read(row.tile) for row in world.declared.tiles]
    colours = sorted({"red", "grey", *(tile.colour for tile in named)} - {"", "same"})[:_MAX_COLOURS]
    classes = {(kind, ""), *((tile.kind or kind, tile.state) for tile in named)}
    return tuple(
        Tile(name, colour, state)
        for name, state in sorted(classes)
        if name not in ("empty", "object", "wall", *map(word_for, Noun))
        for colour in colours
    )


def _is_possible(verb: Verb, tiles: set[int], compiled_world: CompiledWorld) -> bool:
    """Whether some trait or rule lets the verb apply to one of these tiles, ignoring conditions."""
    rows = [row for row in compiled_world.ground if row.tile in tiles]
    traits = [compiled_world.tables.traits[tile] for tile in tiles]
    if verb in (Verb.OPEN, Verb.CLOSE):
        # To close is to become a tile that can be opened.
        changes = [(row.tile, row.relaxed.becomes) for row in rows]
        changes += [
            pair
            for row in compiled_world.ground
            for pair in (*row.relaxed.changes, (row.beside, row.relaxed.beside_becomes))
        ]
        closes = any(
            was in tiles and now != t.ANY and compiled_world.tables.traits[now] & t.SHUT
            for was, now in changes
        )
        return any(each & t.SHUT for each in traits) if verb == Verb.OPEN else closes
    if verb in (Verb.REACH, Verb.PASS):
        return any(each & (t.WALKABLE | 1 << t.ENTER) for each in traits)
    ways = t.LIFTS | t.COLLECTS * (verb == Verb.HOLD) | t.PUSHES * (verb == Verb.PLACE)
    return any(row.flags & ways for row in rows) or any(
        row.relaxed.hand in tiles for row in compiled_world.ground
    )


def _is_settled(verb: Verb, kind: str, tiles: set[int], compiled_world: CompiledWorld) -> bool:
    """Whether the description is complete enough that no learned rule could allow the verb."""
    world, traits = compiled_world.world, [compiled_world.tables.traits[tile] for tile in tiles]
    subjects = (text for rule in world.declared.rules for text in (rule.tile, rule.every))
    has_rules = any(world.names.read(text).kind == kind for text in subjects)
    denied = all(compiled_world.legend.traits(tile).get(_VERBS[verb][1]) is False for tile in tiles)
    if denied or all(each & t.DEADLY for each in traits):
        return True
    if all(each & t.WALKABLE for each in traits):
        return has_rules or verb == Verb.OPEN  # only what blocks the way can be opened
    # The agent tries to lift and to push any solid tile of a new type.
    return has_rules and verb not in (Verb.HOLD, Verb.DROP, Verb.PLACE)
