"""What one clause of a mission asks for, or rules out."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from fogplan_core.goal import ALL, Clause, Description, DoorState, Noun, Verb
from fogplan_core.goal.algebra import takes
from fogplan_core.world.model import World
from fogplan_planner.mission.grammar import Shape, parse
from fogplan_planner.mission.lexer import refusal
from fogplan_planner.mission.things import VAGUE, Thing, is_ground, is_guarded, read_thing
from fogplan_planner.mission.vocabulary import Phrase

_VERBS = frozenset(("GO_TO", "VERB", "TAKE", "OPEN", "PUT", "DROP", "BRING", "USE", "NOT", "AVOID", "ROUTE"))
_IT = Phrase("IT", None, "it")


class Wording(NamedTuple):
    """A rule of the grammar, with what its verb means. A clause that has no verb takes the last one's."""

    rule: str
    meaning: Any = None
    tool: Description | None = None
    negated: bool = False


HAVING, _AVOIDING = Wording("take"), Wording("avoid", negated=True)


class Said(NamedTuple):
    wording: Wording | None
    asked: Clause | None = None
    never: tuple[Clause, ...] = ()
    route: str = ""  # words that tell the way to a goal square
    is_bare: bool = False  # it has no verb of its own


def looks_back(phrases: tuple[Phrase, ...]) -> bool:
    """Whether its meaning may depend on the clause before."""
    return phrases[0].terminal not in _VERBS or _IT in phrases


@lru_cache(maxsize=4096)
def read_clause(
    phrases: tuple[Phrase, ...],
    world: World,
    negated: bool = False,
    last: Wording | None = None,
    referent: Description | None = None,
) -> Said:
    """`last` is the wording of the clause before, and `referent` the one thing that it named."""
    shape = parse(phrases, "clause")
    said, deeds = Said(None), shape.branches
    if shape.rule == "route":
        said = Said(None, route=phrases[0].text)
    elif shape.rule == "avoid":
        said = Said(_AVOIDING, never=_ruled_out(_AVOIDING, [read_thing(deeds[0], phrases, None)], world))
        deeds = deeds[1:]
    if not deeds:
        return said
    (deed,) = deeds
    things = [read_thing(branch, phrases, referent) for branch in deed.branches]
    is_bare = deed.rule == "same_verb"
    if not is_bare:
        wording = _wording(deed, phrases, things, world)
    elif last is None or last.rule in ("put", "match"):
        raise refusal(f"no verb says what to do with the {things[0].description}")
    else:
        wording = last
    if negated or shape.rule == "ruled_out":
        wording = wording._replace(negated=True)
    if wording.negated:
        return Said(wording, None, said.never + _ruled_out(wording, things, world), said.route, is_bare)
    if things and things[0].how_many == VAGUE:
        raise refusal(f"cannot tell how many {things[0].text!r}: say 'all' or a number")
    return Said(wording, _clause(wording, things, world), said.never, said.route, is_bare)


def _wording(deed: Shape, phrases: tuple[Phrase, ...], things: list[Thing], world: World) -> Wording:
    """Leaves the subject first among the things."""
    places = deed.places
    if deed.rule in ("open_with", "use_to_open"):
        return Wording("open", None, things.pop(deed.rule == "open_with").alone())
    if deed.rule == "put":
        if "TO" in places and is_ground(things[1].description, world):
            raise refusal(f"cannot tell whether 'to' means onto the {things[1].description} or next to it")
        return Wording("put", "NEAR" in places)
    if "COLOUR" in places:
        room = phrases[places["COLOUR"]].meaning
        things[0] = things[0]._replace(description=replace(things[0].description, room=room))
    return Wording(deed.rule, phrases[deed.first].meaning)


def _clause(wording: Wording, things: list[Thing], world: World) -> Clause:
    if wording.rule == "match":
        return Clause(Verb.MATCH)
    subject, count, _ = things[0]
    match wording.rule:
        case "go_to":
            return Clause(Verb.REACH if is_ground(subject, world) else Verb.FACE, subject, count=count)
        case "put":
            return Clause(Verb.PLACE, subject, things[1].alone(), wording.meaning, count=count)
        case "open":
            clause = Clause(Verb.OPEN, subject, tool=wording.tool, count=count)
            state = DoorState.LOCKED if wording.tool and subject.noun == Noun.DOOR else wording.meaning
            return replace(clause, subject=replace(subject, state=state)) if state else clause
    verb = {"take": Verb.HOLD, "drop": Verb.DROP}.get(wording.rule, wording.meaning)
    return Clause(verb, subject, count=count)


def _ruled_out(wording: Wording, things: list[Thing], world: World) -> tuple[Clause, ...]:
    if things and things[0].how_many in (ALL, VAGUE):
        things[0] = things[0]._replace(how_many=1)
    keeps_off = wording == _AVOIDING or wording.meaning is Verb.REACH
    if keeps_off and is_guarded(things[0].description, world):
        return ()
    if wording != _AVOIDING:
        return (_clause(wording, things, world),)
    subject = things[0].alone()
    is_floor = subject.noun in (Noun.GOAL, Noun.FLOOR, Noun.TILE)
    verbs = (Verb.REACH,) if is_floor else (Verb.REACH, Verb.HOLD, Verb.TOGGLE)
    return tuple(Clause(verb, subject) for verb in verbs if takes(verb, subject.noun))
