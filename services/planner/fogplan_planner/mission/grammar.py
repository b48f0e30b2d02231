"""Compile a mission's text to a goal."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Clause, Description, DoorState, Goal, Noun, Verb
from fogplan_core.limits import MAX_MISSION_LENGTH
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_planner.mission.vocabulary import MISSION_FIELD, TERMINALS, Phrase, read_phrases

_GRAMMAR = f"""
start: FIRST? group (THEN group)*   -> in_order
     | group BEFORE group           -> in_order
     | AFTER group THEN group       -> in_order
     | group AFTER group            -> in_reverse
     | BEFORE group THEN group      -> in_reverse

group: clause (AND clause)*

clause: GO_TO thing                               -> go_to
      | STEP_ON thing                             -> step_on
      | FACE thing                                -> face
      | GO_TO ARTICLE? MATCHING                   -> match
      | TAKE thing UP?                            -> take
      | TAKE thing FROM ARTICLE? COLOUR ROOM      -> take
      | OPEN thing                                -> open
      | OPEN thing WITH thing                     -> open_with
      | USE thing TO OPEN thing                   -> use_to_open
      | PUT thing DOWN? (NEXT_TO | NEAR) thing    -> put
      | thing                                     -> same_verb
      | (ADVICE | ROUTE)                          -> advice
      | (ADVICE | ROUTE) TO clause                -> advised

thing: ARTICLE? (STATE? COLOUR? | COLOUR STATE) NOUN SIDE? | IT

%declare {" ".join(TERMINALS)}
"""


class _Said(NamedTuple):
    """A clause, and the rule of the grammar that it was worded by."""

    wording: str
    clause: Clause
    place: int  # among the clauses as written


def compile_mission(text: str, world: World = USUAL_WORLD) -> Goal:
    """The goal that `text` states; blank text states none. Raises InvalidInput with the word at fault."""
    if len(text) > MAX_MISSION_LENGTH:
        raise InvalidInput(MISSION_FIELD, f"{len(text)} characters, but the limit is {MAX_MISSION_LENGTH}")
    return _compile(text)


@lru_cache(maxsize=4096)
def _compile(text: str) -> Goal:
    if not text.strip():
        return Goal()
    try:
        tree = _parse(read_phrases(text))
        reader = _Reader()
        stages = [reader.read_group(group) for group in _branches(tree)]
        if tree.data == "in_reverse":
            stages.reverse()
        goal = _settle([stage for stage in stages if stage])
        if reader.route and not _may_end(goal.clauses[-1]):
            raise InvalidInput(MISSION_FIELD, f"{reader.route!r} can only tell the way to a goal square")
        return goal
    except InvalidInput as error:
        raise InvalidInput(MISSION_FIELD, error.problem) from None


class _PhraseLexer(Lexer):
    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, phrases: Any) -> Iterator[Token]:  # type: ignore[override]
        return (Token(phrase.terminal, phrase) for phrase in phrases)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer=_PhraseLexer)


def _parse(phrases: list[Phrase]) -> Tree[Token]:
    if not phrases:
        raise InvalidInput(MISSION_FIELD, "the mission names nothing to do")
    try:
        return _parser().parse(phrases)
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise InvalidInput(MISSION_FIELD, f"the mission stops short after {phrases[-1].text!r}") from None
        raise InvalidInput(MISSION_FIELD, _blame(phrases, error.token.value)) from None


def _blame(phrases: list[Phrase], unexpected: Phrase) -> str:
    """A thing where none may stand is the fault of the word that leads to it, as in "behind the door"."""
    index = next(index for index, phrase in enumerate(phrases) if phrase is unexpected)
    if index and unexpected.terminal == "ARTICLE":
        return f"did not expect another thing after {phrases[index - 1].text!r}"
    return f"did not expect {unexpected.text!r} there"


def _branches(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def _phrases(tree: Tree[Token]) -> dict[str, Any]:
    return {child.type: child.value for child in tree.children if isinstance(child, Token)}


def _meanings(tree: Tree[Token]) -> dict[str, Any]:
    return {terminal: phrase.meaning for terminal, phrase in _phrases(tree).items()}


class _Reader:
    """Reads clauses in the order written, since "it" and a left-out verb refer to the one before."""

    def __init__(self) -> None:
        self._read: list[Clause] = []
        self._verb: Tree[Token] | None = None  # the last clause that had one
        self.route = ""  # words that tell the way to a goal square

    def read_group(self, group: Tree[Token]) -> list[_Said]:
        stage = []
        for tree in _branches(group):
            while tree.data in ("advised", "advice"):
                if route := _phrases(tree).get("ROUTE"):
                    self.route = route.text
                if tree.data == "advice":
                    break
                (tree,) = _branches(tree)
            else:
                self._read.append(self._read_clause(tree))
                stage.append(_Said(tree.data, self._read[-1], len(self._read)))
        return stage

    def _read_clause(self, tree: Tree[Token]) -> Clause:
        things = [self._read_thing(thing) for thing in _branches(tree)]
        if tree.data != "same_verb":
            self._verb = tree
        elif self._verb is None or self._verb.data in ("put", "match"):
            raise InvalidInput(MISSION_FIELD, f"no verb says what to do with the {things[0]}")
        elif tool := self._read[-1].tool:
            return _open(things[0], DoorState.LOCKED, tool)
        meanings = _meanings(self._verb)
        match self._verb.data, things:
            case "go_to", [thing]:
                return _go_to(thing)
            case "step_on", [thing]:
                return Clause(Verb.REACH, thing)
            case "face", [thing]:
                return Clause(Verb.FACE, thing)
            case "take", [thing]:
                return Clause(Verb.HOLD, replace(thing, room=_meanings(tree).get("COLOUR")))
            case "open", [door]:
                return _open(door, meanings["OPEN"])
            case ("open_with", [door, tool]) | ("use_to_open", [tool, door]):
                return _open(door, DoorState.LOCKED, tool)
            case "put", [thing, beside]:
                return Clause(Verb.PLACE, thing, beside, diagonal="NEAR" in meanings)
        return Clause(Verb.MATCH)

    def _read_thing(self, tree: Tree[Token]) -> Description:
        meanings = _meanings(tree)
        if "IT" not in meanings:
            colour, side, state = map(meanings.get, ("COLOUR", "SIDE", "STATE"))
            return Description(meanings["NOUN"], colour, side, state)
        if not self._read:
            raise InvalidInput(MISSION_FIELD, "'it' refers to nothing")
        return Description(self._read[-1].subject.noun, self._read[-1].subject.colour, same=True)


def _go_to(thing: Description) -> Clause:
    return Clause(Verb.REACH if thing.noun in (Noun.GOAL, Noun.FLOOR, Noun.TILE) else Verb.FACE, thing)


def _open(door: Description, state: DoorState | None, tool: Description | None = None) -> Clause:
    clause = Clause(Verb.OPEN, door, tool=tool)
    return replace(clause, subject=replace(door, state=state or door.state))


def _may_end(clause: Clause) -> bool:
    return clause.verb == Verb.REACH and clause.subject.noun != Noun.FLOOR


def _says_it(clause: Clause) -> bool:
    return any(thing.same for thing in (clause.subject, clause.partner) if thing)


def _settle(stages: list[list[_Said]]) -> Goal:
    """Apply the rules that depend on the whole mission."""
    said = [each for stage in stages for each in stage]
    if any(_says_it(each.clause) for each in said):
        return _one_by_one(said)
    match stages:
        case []:
            raise InvalidInput(MISSION_FIELD, "the mission names nothing to do")
        case [[_Said(_, Clause(verb=Verb.FACE) as only)]]:
            return Goal.of(replace(only, say_done=True))
        case [[_Said(_, Clause(verb=Verb.OPEN) as first)], [_Said("same_verb", second)]]:
            return Goal.of(replace(first, stays_open=True)).then(second)
    # A goal square ends the episode, so within an "and" it comes last.
    split = [
        tuple(each.clause for each in stage if _may_end(each.clause) == ends)
        for stage in stages
        for ends in (False, True)
    ]
    return Goal(tuple(stage for stage in split if stage))


def _one_by_one(said: list[_Said]) -> Goal:
    """The word "it" is the thing that met the clause before, so that one must be met just before."""
    for before, each in zip([None, *said], said, strict=False):
        if _says_it(each.clause) and not (before and before.place == each.place - 1):
            raise InvalidInput(MISSION_FIELD, "'it' refers to a thing that is chosen only later")
    return Goal(tuple((each.clause,) for each in said))
