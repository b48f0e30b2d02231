"""Which format a belief is written in: the oldest whose readers get it right."""

from fogplan_core.belief import Belief
from fogplan_core.goal import Clause, Colour, Description, Goal, Noun, Verb
from fogplan_core.wire.rule_kinds import has_kind
from fogplan_core.wire.sized_cache import by_identity
from fogplan_core.world.model import USUAL_WORLD

FIRST_FORMAT, FORMAT = 1, 2
_EXACT, _ROUGH, _BEYOND = range(3)


def format_of(belief: Belief, roughly: bool) -> int:
    """`roughly` is for a reader that only looks, which may miss refinements and take tiles for stock ones."""
    if roughly:
        return FORMAT if _novelty(belief.goal) == _BEYOND else FIRST_FORMAT
    ledger = belief.ledger
    has_more = belief.world != USUAL_WORLD or belief.palette or ledger.model.actions or ledger.model.goal
    return (
        FORMAT if has_more or _novelty(belief.goal) or not all(map(has_kind, ledger.rules)) else FIRST_FORMAT
    )


@by_identity
def _novelty(goal: Goal) -> int:
    return _BEYOND if goal.never else max(map(_novelty_of_clause, goal.clauses), default=_EXACT)


def _novelty_of_clause(clause: Clause) -> int:
    things = [thing for thing in (clause.subject, clause.partner) if thing]
    odd = (clause.verb, clause.subject.noun) in ((Verb.OPEN, Noun.BOX), (Verb.REACH, Noun.DOOR))
    if (
        odd
        or clause.verb > Verb.MATCH
        or clause.count != 1
        or clause.instead
        or not all(map(_is_named, things))
    ):
        return _BEYOND
    is_plain = all(thing == Description(thing.noun, thing.colour, thing.side) for thing in things)
    return _EXACT if is_plain and not clause.tool else _ROUGH


def _is_named(thing: Description) -> bool:
    """Whether format 1 has its noun and its colour."""
    return (
        isinstance(thing.noun, Noun) and thing.noun <= Noun.GOAL and isinstance(thing.colour, Colour | None)
    )
