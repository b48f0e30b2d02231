"""Compile a mission's text to a goal."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Clause, Description, Goal, Noun, Verb
from fogplan_core.limits import MAX_MISSION_LENGTH
from fogplan_planner.vocabulary import MISSION_FIELD, TERMINALS, Phrase, read_phrases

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
      | TAKE thing PARTICLE?                      -> take
      | TAKE thing FROM ARTICLE? COLOUR? ROOM     -> take_from_room
      | OPEN thing                                -> open
      | OPEN thing WITH thing                     -> open_with
      | USE thing TO OPEN thing                   -> use_to_open
      | PUT thing PARTICLE? (NEXT_TO | NEAR) thing -> put
      | thing                                     -> same_verb
      | ADVICE                                    -> advice
      | ADVICE TO clause                          -> advised

thing: ARTICLE? COLOUR? NOUN SIDE? | IT

%declare {" ".join(TERMINALS)}
"""


class _Said(NamedTuple):
    """A clause, and the rule of the grammar that it was worded by."""

    wording: str
    clause: Clause


def compile_mission(text: str) -> Goal:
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
        return _settle(_without_route(stages))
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
        raise InvalidInput(MISSION_FIELD, f"did not expect {error.token.value.text!r} there") from None


def _branches(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def _phrases(tree: Tree[Token]) -> dict[str, Any]:
    return {child.type: child.value for child in tree.children if isinstance(child, Token)}


class _Reader:
    """Reads clauses in the order written, since "it" and a left-out verb refer to the one before."""

    def __init__(self) -> None:
        self._last: Clause | None = None

    def read_group(self, group: Tree[Token]) -> list[_Said]:
        stage = []
        for tree in _branches(group):
            while tree.data == "advised":
                (tree,) = _branches(tree)
            if tree.data != "advice":
                self._last = self._read_clause(tree)
                stage.append(_Said(tree.data, self._last))
        return stage

    def _read_clause(self, tree: Tree[Token]) -> Clause:
        things = [self._read_thing(thing) for thing in _branches(tree)]
        match tree.data, things:
            case "match", []:
                return Clause(Verb.MATCH)
            case "go_to", [thing]:
                return _go_to(thing)
            case "step_on", [thing]:
                return Clause(Verb.REACH, thing)
            case "face", [thing]:
                return Clause(Verb.FACE, thing)
            case "take" | "take_from_room", [thing]:
                return Clause(Verb.HOLD, thing)
            case "open", [door]:
                return Clause(Verb.OPEN, door)
            case ("open_with", [door, tool]) | ("use_to_open", [tool, door]):
                if tool.noun != Noun.KEY:
                    raise InvalidInput(MISSION_FIELD, f"a {tool.noun.name.lower()} opens no door")
                return Clause(Verb.OPEN, door)
            case "put", [thing, beside]:
                return Clause(Verb.PLACE, thing, beside, diagonal="NEAR" in _phrases(tree))
        (thing,) = things
        if self._last is None or self._last.verb in (Verb.PLACE, Verb.MATCH):
            raise InvalidInput(MISSION_FIELD, f"no verb says what to do with the {thing}")
        return _go_to(thing) if self._last.verb in (Verb.FACE, Verb.REACH) else Clause(self._last.verb, thing)

    def _read_thing(self, tree: Tree[Token]) -> Description:
        meanings = {terminal: phrase.meaning for terminal, phrase in _phrases(tree).items()}
        if "IT" not in meanings:
            return Description(meanings["NOUN"], meanings.get("COLOUR"), meanings.get("SIDE"))
        if self._last is None:
            raise InvalidInput(MISSION_FIELD, "'it' refers to nothing")
        return self._last.subject


def _go_to(thing: Description) -> Clause:
    return Clause(Verb.REACH if thing.noun == Noun.GOAL else Verb.FACE, thing)


def _without_route(stages: list[list[_Said]]) -> list[list[_Said]]:
    """Drop the clauses that only tell the way to a goal square: the search finds key and door itself."""
    everything = [said for stage in stages for said in stage]
    keys = [clause.subject for wording, clause in everything if wording == "take_from_room"]
    to_goal = bool(everything) and everything[-1].clause.verb == Verb.REACH
    if keys and not (to_goal and all(key.noun == Noun.KEY for key in keys)):
        raise InvalidInput(MISSION_FIELD, "'room' can only say where the key to a goal square lies")

    def is_route(said: _Said) -> bool:
        unlocks = said.clause.verb == Verb.OPEN and any(k.colour == said.clause.subject.colour for k in keys)
        return unlocks or said.wording in ("take_from_room", "use_to_open", "open_with")

    kept = [[said for said in stage if not (to_goal and is_route(said))] for stage in stages]
    return [stage for stage in kept if stage]


def _settle(stages: list[list[_Said]]) -> Goal:
    """Apply the rules that depend on the whole mission."""
    match stages:
        case []:
            raise InvalidInput(MISSION_FIELD, "the mission names nothing to do")
        case [[_Said(_, Clause(verb=Verb.FACE) as only)]]:
            return Goal.of(replace(only, say_done=True))
        case [[_Said(_, Clause(verb=Verb.OPEN) as first)], [_Said("same_verb", second)]]:
            return Goal.of(replace(first, stays_open=True)).then(second)
    # A goal square ends the episode, so within an "and" it comes last.
    split = [
        tuple(said.clause for said in stage if (said.clause.verb == Verb.REACH) == reaches)
        for stage in stages
        for reaches in (False, True)
    ]
    return Goal(tuple(stage for stage in split if stage))
