"""The grammar. Clauses and the links between them are parsed apart, so that few shapes occur, each once."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from fogplan_planner.mission.lexer import refusal
from fogplan_planner.mission.vocabulary import TERMINALS, Phrase

_GRAMMAR = f"""
mission: FIRST? group (THEN group)*   -> in_order
       | group BEFORE group           -> in_order
       | AFTER group THEN group       -> in_order
       | group AFTER group            -> in_reverse
       | BEFORE group THEN group      -> in_reverse

group: choice (AND choice)*
choice: one (OR one)*
one: CLAUSE

clause: deed                                            -> asked
      | (NOT | UNLIKE) deed                             -> ruled_out
      | (AVOID | NOT TOUCH) thing                       -> avoid
      | (AVOID | NOT TOUCH) thing TO deed               -> avoid
      | ROUTE (TO deed)?                                -> route

deed: GO_TO thing                                       -> go_to
    | GO_TO ARTICLE? MATCHING                           -> match
    | VERB thing                                        -> verb
    | TAKE thing UP?                                    -> take
    | TAKE thing FROM ARTICLE? COLOUR ROOM              -> take
    | OPEN thing                                        -> open
    | OPEN thing WITH thing                             -> open_with
    | USE thing TO OPEN thing                           -> use_to_open
    | DROP simple                                       -> drop
    | PUT simple DOWN                                   -> drop
    | (PUT | DROP) simple DOWN? (NEXT_TO | NEAR) simple -> put
    | BRING simple (NEXT_TO | NEAR) simple              -> put
    | (BRING simple | TAKE thing) TO thing              -> put
    | thing                                             -> same_verb

thing: simple (NEXT_TO simple)?
simple: _which _named SIDE? | IT
_which: ARTICLE? COUNT? NEAREST?
_named: (STATE? COLOUR? | COLOUR STATE) _noun | STATE? _noun UNLIKE COLOUR
_noun: NOUN | NOUNS

%declare CLAUSE {" ".join(TERMINALS)}
"""


class Shape(NamedTuple):
    """A rule of the grammar, and where its parts are among the phrases."""

    rule: str
    places: dict[str, int]  # by terminal
    branches: tuple["Shape", ...]
    first: int
    last: int


class _Unexpected(Exception):
    """Its argument is the index of the terminal at fault, or None at the end."""


def parse(phrases: Sequence[Phrase], start: str) -> Shape:
    try:
        return _shape(tuple([phrase.terminal for phrase in phrases]), start)
    except _Unexpected as error:
        (index,) = error.args
    if index is None:
        raise refusal(f"the {start} stops short after {phrases[-1].text!r}")
    # A thing where none may stand is the fault of the word that leads to it, as in "behind the door".
    if index and phrases[index].terminal == "ARTICLE":
        raise refusal(f"did not expect another thing after {phrases[index - 1].text!r}")
    raise refusal(f"did not expect {phrases[index].text!r} there")


@lru_cache(maxsize=4096)
def _shape(terminals: tuple[str, ...], start: str) -> Shape:
    try:
        return _shape_of(_parser().parse(terminals, start))
    except UnexpectedToken as error:
        raise _Unexpected(None if error.token.type == "$END" else error.token.value) from None


def _shape_of(tree: Tree[Token]) -> Shape:
    places: dict[str, Any] = {each.type: each.value for each in tree.children if isinstance(each, Token)}
    branches = tuple(_shape_of(each) for each in tree.children if isinstance(each, Tree))
    ends = [*places.values(), *(end for branch in branches for end in (branch.first, branch.last))]
    return Shape(str(tree.data), places, branches, min(ends), max(ends))


class _TerminalLexer(Lexer):
    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, terminals: Any) -> Iterator[Token]:  # type: ignore[override]
        return (Token(terminal, index) for index, terminal in enumerate(terminals))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer=_TerminalLexer, start=["mission", "clause"])
