"""The grammar. Clauses and their links are parsed separately, so that the parses are few and cached."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from fogplan_planner.mission.lexer import mission_error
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


class ParseTree(NamedTuple):
    """A parse tree, whose leaves are indices into the phrases."""

    rule: str  # its name in the grammar
    places: dict[str, int]  # the index of each of the rule's own terminals
    branches: tuple["ParseTree", ...]  # the subtrees
    first: int  # the index of its first phrase
    last: int  # the index of its last phrase


class _Unexpected(Exception):
    """Its argument is the index of the terminal at fault, or None at the end."""


def parse(phrases: Sequence[Phrase], start: str) -> ParseTree:
    """Parse phrases as a `start`: "mission" or "clause". Raises InvalidInput with the word at fault."""
    try:
        return _parse_terminals(tuple([phrase.terminal for phrase in phrases]), start)
    except _Unexpected as error:
        (index,) = error.args
    if index is None:
        raise mission_error(f"the {start} stops short after {phrases[-1].text!r}")
    # For an unexpected noun phrase, name the word before it, as in "behind the door".
    if index and phrases[index].terminal == "ARTICLE":
        raise mission_error(f"did not expect another thing after {phrases[index - 1].text!r}")
    raise mission_error(f"did not expect {phrases[index].text!r} there")


@lru_cache(maxsize=4096)
def _parse_terminals(terminals: tuple[str, ...], start: str) -> ParseTree:
    try:
        return _converted(_parser().parse(terminals, start))
    except UnexpectedToken as error:
        raise _Unexpected(None if error.token.type == "$END" else error.token.value) from None


def _converted(tree: Tree[Token]) -> ParseTree:
    places: dict[str, Any] = {each.type: each.value for each in tree.children if isinstance(each, Token)}
    branches = tuple(_converted(each) for each in tree.children if isinstance(each, Tree))
    ends = [*places.values(), *(end for branch in branches for end in (branch.first, branch.last))]
    return ParseTree(str(tree.data), places, branches, min(ends), max(ends))


class _TerminalLexer(Lexer):
    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, terminals: Any) -> Iterator[Token]:  # type: ignore[override]
        return (Token(terminal, index) for index, terminal in enumerate(terminals))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer=_TerminalLexer, start=["mission", "clause"])
