"""A goal's clauses in words."""

from fogplan_core.goal.algebra import ALL, Clause, Goal, Verb

_VERBS = {
    Verb.REACH: "reach {}",
    Verb.FACE: "go to {}",
    Verb.HOLD: "pick up {}",
    Verb.OPEN: "open {}",
    Verb.PLACE: "put {}",
    Verb.MATCH: "go to the object that matches the cue",
    Verb.CLOSE: "close {}",
    Verb.DROP: "put down {}",
    Verb.NEAR: "stand next to {}",
    Verb.PASS: "go through {}",
    Verb.TOGGLE: "toggle {}",
    Verb.WIN: "win",
}


def clause_in_words(clause: Clause) -> str:
    """For example, "put the green ball next to the green key"."""
    which = "the" if clause.count == 1 else "every" if clause.count == ALL else f"{clause.count} of the"
    return _VERBS[clause.verb].format(f"{which} {clause.subject}") + partner_in_words(clause)


def partner_in_words(clause: Clause) -> str:
    """The words that follow the clause's subject, with a leading space; or none."""
    if clause.beside:
        return f" {'near' if clause.diagonal else 'next to'} the {clause.beside}"
    return f" with the {clause.tool}" if clause.tool else ""


def due_in_words(goal: Goal, due: int) -> str:
    """The clauses that have a bit in `due`, joined by "and" and "or"."""
    clauses = [clause for index, clause in enumerate(goal.clauses) if due >> index & 1]
    links = ["", *(" or " if clause.instead else " and " for clause in clauses[1:])]
    return "".join(link + clause_in_words(clause) for link, clause in zip(links, clauses, strict=False))
