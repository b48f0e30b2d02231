"""Finds a mission's meaning by candidate elimination (Mitchell, 1982), among missions of one clause."""

from collections.abc import Iterable

from fogplan.meanings.clauses import VERBS, SimpleClause, generalisations


class VersionSpace:
    """The clauses that every winning step of one mission has met, and no other step."""

    def __init__(self) -> None:
        self._winning: set[SimpleClause] | None = None  # None before the first win
        self._ruled_out: set[SimpleClause] = set()

    def add(self, clauses: Iterable[SimpleClause], has_won: bool) -> None:
        """Update with the clauses that one step met."""
        met = {general for clause in clauses for general in generalisations(clause)}
        if has_won:
            self._winning = met if self._winning is None else self._winning & met
        else:
            self._ruled_out |= met

    def clauses(self) -> list[str]:
        """The consistent clauses, ordered by fewest states, then as in `VERBS`, then by most colours."""
        return list(map(str, sorted((self._winning or set()) - self._ruled_out, key=_rank)))


def _rank(clause: SimpleClause) -> tuple[object, ...]:
    states = sum(bool(each.state) for each in clause.things)
    colours = sum(bool(each.colour) for each in clause.things)
    return states, VERBS.index(clause.verb), -colours, clause
