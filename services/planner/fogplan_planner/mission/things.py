"""Interprets noun phrases, and looks up what a world says of the things that they describe."""

from dataclasses import replace
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from fogplan_core.goal import ALL, Description, Noun
from fogplan_core.goal.algebra import word_for
from fogplan_core.world.compiling import WorldAdditions, compile_world
from fogplan_core.world.model import World
from fogplan_core.world.tables import DEADLY, ENDS, ENTER, WALKABLE
from fogplan_core.world.tiles import Tile
from fogplan_planner.mission.grammar import ParseTree
from fogplan_planner.mission.lexer import mission_error
from fogplan_planner.mission.vocabulary import Phrase

_GROUND = (Noun.GOAL, Noun.FLOOR, Noun.TILE)
# The guard keeps the agent out of these in every mission.
_HAZARDS = ("lava", "obstacle")
_MAX_COLOURS = 16
VAGUE = -1  # the count of "some balls"


class Thing(NamedTuple):
    """The meaning of a noun phrase."""

    description: Description
    how_many: int = 1
    text: str = ""  # the word that gives the count

    def alone(self) -> Description:
        """Its description. Raises InvalidInput unless it is one thing."""
        if self.how_many != 1:
            raise mission_error(f"did not expect {self.text!r} there: it must be one thing")
        return self.description


def read_thing(tree: ParseTree, phrases: tuple[Phrase, ...], referent: Description | None) -> Thing:
    """Interpret a noun phrase. `referent` is what "it" stands for."""
    if tree.branches:
        thing, *others = [read_thing(branch, phrases, referent) for branch in tree.branches]
        if others:
            return thing._replace(description=replace(thing.description, by=others[0].alone()))
        return thing
    if "IT" not in tree.places:
        return _described(phrases[tree.first : tree.last + 1])
    if referent is None:
        raise mission_error("'it' refers to no one thing")
    return Thing(Description(referent.noun, referent.colour, same=True))


@lru_cache(maxsize=4096)
def _described(phrases: tuple[Phrase, ...]) -> Thing:
    found = {phrase.terminal: phrase for phrase in phrases}
    meanings = {phrase.terminal: phrase.meaning for phrase in phrases}
    noun = found.get("NOUN") or found["NOUNS"]
    colour, unlike = (None, meanings["COLOUR"]) if "UNLIKE" in found else (meanings.get("COLOUR"), None)
    description = Description(
        noun.meaning,
        colour,
        meanings.get("SIDE"),
        meanings.get("STATE"),
        nearest="NEAREST" in found,
        unlike=unlike,
    )
    count = meanings.get("COUNT", ALL if "NOUNS" in found else 1)
    if count != 1 and "NEAREST" in found:
        raise mission_error(f"only one thing can be the {found['NEAREST'].text!r}")
    # "Any balls" can be ruled out, but how many it asks for is unclear.
    vague = "COUNT" not in found and count != 1 and "ARTICLE" in found and found["ARTICLE"].text != "the"
    return Thing(description, VAGUE if vague else count, found.get("COUNT", noun).text)


def is_ground(thing: Description, world: World) -> bool:
    """Whether the thing is walkable, so that to "go to" it is to step on it."""
    return thing.noun in _GROUND or bool(_traits(thing, world) & (WALKABLE | 1 << ENTER))


def may_end(thing: Description, world: World) -> bool:
    """Whether entering the thing may end the episode."""
    return thing.noun in (Noun.GOAL, Noun.TILE) or bool(_traits(thing, world) & ENDS)


def is_deadly(thing: Description, world: World) -> bool:
    """Whether the world says that every such tile kills, so that the agent never enters one."""
    colours = sorted(world.names.colours) if thing.colour is None else [word_for(thing.colour)]
    if thing.noun in (Noun.OBJECT, Noun.TILE, Noun.DOOR):
        return False
    tiles = tuple(Tile(word_for(thing.noun), colour) for colour in colours[:_MAX_COLOURS])
    compiled_world = compile_world(world, WorldAdditions(() if isinstance(thing.noun, Noun) else tiles))
    numbers = compiled_world.legend.matching(Tile(word_for(thing.noun), word_for(thing.colour)))
    return bool(numbers) and all(compiled_world.traits[number] & DEADLY for number in numbers)


def is_guarded(thing: Description, world: World) -> bool:
    """Whether it is one of MiniGrid's hazards, which the guard avoids without any prohibition."""
    own = world.declared
    named = (
        [name for _, name in own.types] + [row.tile for row in own.tiles] + [row.tile for row in own.rules]
    )
    return thing.noun in _HAZARDS and not any(word_for(thing.noun) in name.split() for name in named)


def _own_state(thing: Description) -> str:
    """The state of a tile that fits, if the description gives it by number."""
    return thing.state if isinstance(thing.state, str) and thing.state != "state0" else ""


def _traits(thing: Description, world: World) -> int:
    """The union of the traits of a custom type over its matching colours; 0 for a stock type."""
    if isinstance(thing.noun, Noun) or is_guarded(thing, world):
        return 0
    colours = sorted(world.names.colours) if thing.colour is None else [word_for(thing.colour)]
    tiles = tuple(Tile(thing.noun, colour, _own_state(thing)) for colour in colours[:_MAX_COLOURS])
    compiled_world = compile_world(world, WorldAdditions(tiles))
    return reduce(or_, (compiled_world.traits[compiled_world.legend.number(tile)] for tile in tiles))
