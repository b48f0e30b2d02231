"""Interprets one clause of a mission: what it asks for, and what it prohibits."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from fogplan_core.goal import ALL, Clause, Description, DoorState, Noun, Verb
from fogplan_core.goal.algebra import takes
from fogplan_core.world.model import World
from fogplan_planner.mission.grammar import ParseTree, parse
from fogplan_planner.mission.lexer import mission_error
from fogplan_planner.mission.things import VAGUE, Thing, is_ground, is_guarded, read_thing
from fogplan_planner.mission.vocabulary import Phrase

_VERBS = frozenset(("GO_TO", "VERB", "TAKE", "OPEN", "PUT", "DROP", "BRING", "USE", "NOT", "AVOID", "ROUTE"))
_IT = Phrase("IT", None, "it")


class Wording(NamedTuple):
    """A rule of the grammar, with its verb's meaning. A clause without a verb inherits the last one's."""

    rule: str  # its name in `grammar.py`
    meaning: Any = None  # the verb's `Phrase.meaning`; for "put", whether a diagonal neighbour counts
    tool: Description | None = None  # the key to open with
    negated: bool = False


HAVING, _AVOIDING = Wording("take"), Wording("avoid", negated=True)


class ClauseMeaning(NamedTuple):
    """The meaning of one clause."""

    wording: Wording | None
    asked: Clause | None = None  # what must be done
    never: tuple[Clause, ...] = ()  # what must not be done
    route: str = ""  # words that only describe the way to a goal square, such as "find the opening"
    is_bare: bool = False  # it has no verb of its own


def depends_on_previous(phrases: tuple[Phrase, ...]) -> bool:
    """Whether the clause has no verb or says "it", so that its meaning depends on the clause before."""
    return phrases[0].terminal not in _VERBS or _IT in phrases


@lru_cache(maxsize=4096)
def read_clause(
    phrases: tuple[Phrase, ...],
    world: World,
    negated: bool = False,
    last: Wording | None = None,
    referent: Description | None = None,
) -> ClauseMeaning:
    """Interpret a clause. `last` is the wording of the one before, and `referent` what "it" means."""
    tree = parse(phrases, "clause")
    reading, actions = ClauseMeaning(None), tree.branches
    if tree.rule == "route":
        reading = ClauseMeaning(None, route=phrases[0].text)
    elif tree.rule == "avoid":
        reading = ClauseMeaning(
            _AVOIDING, never=_ruled_out(_AVOIDING, [read_thing(actions[0], phrases, None)], world)
        )
        actions = actions[1:]
    if not actions:
        return reading
    (action,) = actions
    things = [read_thing(branch, phrases, referent) for branch in action.branches]
    is_bare = action.rule == "same_verb"
    if not is_bare:
        wording = _wording(action, phrases, things, world)
    elif last is None or last.rule in ("put", "match"):
        raise mission_error(f"no verb says what to do with the {things[0].description}")
    else:
        wording = last
    if negated or tree.rule == "ruled_out":
        wording = wording._replace(negated=True)
    if wording.negated:
        return ClauseMeaning(
            wording, None, reading.never + _ruled_out(wording, things, world), reading.route, is_bare
        )
    if things and things[0].how_many == VAGUE:
        raise mission_error(f"cannot tell how many {things[0].text!r}: say 'all' or a number")
    return ClauseMeaning(wording, _clause(wording, things, world), reading.never, reading.route, is_bare)


def _wording(action: ParseTree, phrases: tuple[Phrase, ...], things: list[Thing], world: World) -> Wording:
    """The action's wording. It removes a tool from `things`, so that the subject comes first."""
    places = action.places
    if action.rule in ("open_with", "use_to_open"):
        return Wording("open", None, things.pop(action.rule == "open_with").alone())
    if action.rule == "put":
        if "TO" in places and is_ground(things[1].description, world):
            raise mission_error(
                f"cannot tell whether 'to' means onto the {things[1].description} or next to it"
            )
        return Wording("put", "NEAR" in places)
    if "COLOUR" in places:
        room = phrases[places["COLOUR"]].meaning
        things[0] = things[0]._replace(description=replace(things[0].description, room=room))
    return Wording(action.rule, phrases[action.first].meaning)


def _clause(wording: Wording, things: list[Thing], world: World) -> Clause:
    """The goal's clause for a wording and its things."""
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
    """The clauses that a negated wording prohibits."""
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
