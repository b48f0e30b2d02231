"""Finds a mission's meaning by candidate elimination (Mitchell, 1982), among missions of one clause."""

from collections.abc import Iterable

from fogplan.meanings.deeds import VERBS, Deed, generalisations


class VersionSpace:
    """The clauses that every winning step of one mission has met, and no other step."""

    def __init__(self) -> None:
        self._winning: set[Deed] | None = None  # None before the first win
        self._ruled_out: set[Deed] = set()

    def add(self, deeds: Iterable[Deed], has_won: bool) -> None:
        """Take in one step."""
        met = {clause for deed in deeds for clause in generalisations(deed)}
        if has_won:
            self._winning = met if self._winning is None else self._winning & met
        else:
            self._ruled_out |= met

    def clauses(self) -> list[str]:
        """The clauses that are left, the best first. A colour is kept if it can be, and a state dropped."""
        return list(map(str, sorted((self._winning or set()) - self._ruled_out, key=_rank)))


def _rank(clause: Deed) -> tuple[object, ...]:
    states = sum(bool(each.state) for each in clause.things)
    colours = sum(bool(each.colour) for each in clause.things)
    return states, VERBS.index(clause.verb), -colours, clause
